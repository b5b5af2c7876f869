//! Opens the sockets that timely then uses. Its own way waits for ever, and prints while it does.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::thread::sleep;
use std::time::{Duration, Instant};

use socket2::{Domain, Socket, Type};

use crate::codec::Digest;
use crate::error::ClusterError;
use crate::hosts::Hosts;

const RETRY_DELAY: Duration = Duration::from_millis(10);
/// The longest that one attempt to connect, or to read a handshake, may take.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(1);
/// A handshake starts with these bytes. A caller that sends others is ignored.
const MAGIC: [u8; 8] = *b"MERCER\r\n";

/// What a process says of itself when it calls another.
struct Handshake {
    /// A digest of its list of hosts.
    hosts_digest: u64,
    process: usize,
}

impl Handshake {
    fn write_to(&self, socket: &mut TcpStream) -> io::Result<()> {
        let words = [
            MAGIC,
            self.hosts_digest.to_le_bytes(),
            (self.process as u64).to_le_bytes(),
        ];
        socket.write_all(words.as_flattened())
    }

    fn read_from(socket: &mut TcpStream) -> io::Result<Self> {
        let mut read_word = || -> io::Result<[u8; 8]> {
            let mut word = [0; 8];
            socket.read_exact(&mut word)?;
            Ok(word)
        };
        if read_word()? != MAGIC {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(Self {
            hosts_digest: u64::from_le_bytes(read_word()?),
            process: u64::from_le_bytes(read_word()?) as usize,
        })
    }
}

/// A socket to each other process, and `None` in this one's place.
///
/// Each process calls those before it in the list, and is called by those after it.
pub(crate) fn connect(hosts: &Hosts) -> Result<Vec<Option<TcpStream>>, ClusterError> {
    let listener = listen(&hosts.addresses[hosts.process])?;
    check_reachable(hosts, &listener)?;
    let own = Handshake {
        hosts_digest: Digest::default().and(&hosts.addresses)?.value() as u64,
        process: hosts.process,
    };

    let mut sockets: Vec<_> = hosts.addresses.iter().map(|_| None).collect();
    let deadline = Instant::now() + hosts.patience;
    while let Some(missing) = first_missing(&sockets, own.process) {
        if Instant::now() > deadline {
            let cause = format!(
                "did not join within {} s; start it with the same hosts",
                hosts.patience.as_secs()
            );
            return Err(hosts.blame(missing, cause).into());
        }
        if missing < own.process {
            match call(&hosts.addresses[missing], &own) {
                Ok(socket) => sockets[missing] = Some(socket),
                Err(_) => sleep(RETRY_DELAY),
            }
            continue;
        }

        let Ok((socket, caller)) = answer(&listener) else {
            sleep(RETRY_DELAY);
            continue;
        };
        let is_expected = caller.hosts_digest == own.hosts_digest
            && (own.process + 1..sockets.len()).contains(&caller.process);
        if !is_expected {
            let message = format!("process {} has another list of hosts", caller.process);
            return Err(ClusterError::Hosts(message));
        }
        if sockets[caller.process].is_some() {
            return Err(hosts.blame(caller.process, "was started twice").into());
        }
        sockets[caller.process] = Some(socket);
    }
    Ok(sockets)
}

fn listen(address: &str) -> Result<TcpListener, ClusterError> {
    let cannot_listen = || ClusterError::io(format!("listen on {address}"));
    let listener = TcpListener::bind(address).map_err(cannot_listen())?;
    listener.set_nonblocking(true).map_err(cannot_listen())?;
    Ok(listener)
}

/// Refuses to listen on loopback for a process on another machine. Debian gives a machine's own name
/// such an address.
fn check_reachable(hosts: &Hosts, listener: &TcpListener) -> Result<(), ClusterError> {
    let own = &hosts.addresses[hosts.process];
    let bound = listener
        .local_addr()
        .map_err(ClusterError::io(format!("listen on {own}")))?;
    if !bound.ip().is_loopback() {
        return Ok(());
    }
    // Only an address of this machine can be bound.
    let is_elsewhere = |caller: &&String| {
        let mut addresses = caller.to_socket_addrs().into_iter().flatten().peekable();
        addresses.peek().is_some()
            && addresses.all(|address| TcpListener::bind((address.ip(), 0)).is_err())
    };
    match hosts.addresses[hosts.process + 1..]
        .iter()
        .find(is_elsewhere)
    {
        Some(caller) => Err(ClusterError::Hosts(format!(
            "the host {own:?} means the loopback address {} here, which {caller:?} cannot reach; list each machine by its network address",
            bound.ip()
        ))),
        None => Ok(()),
    }
}

fn first_missing(sockets: &[Option<TcpStream>], own_process: usize) -> Option<usize> {
    (0..sockets.len()).find(|&other| other != own_process && sockets[other].is_none())
}

fn call(address: &str, own: &Handshake) -> io::Result<TcpStream> {
    let mut socket = address
        .to_socket_addrs()?
        .find_map(|address| dial(address).ok())
        .ok_or(io::ErrorKind::NotConnected)?;
    own.write_to(&mut socket)?;
    Ok(socket)
}

/// Connects from a port of the system's choice, which may be one that a process has yet to listen on.
fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.connect_timeout(&address.into(), ATTEMPT_TIMEOUT)?;
    // If the port is the very one that is called, TCP connects the socket to itself.
    if socket.local_addr()? == socket.peer_addr()? {
        socket.set_linger(Some(Duration::ZERO))?;
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    Ok(socket.into())
}

fn answer(listener: &TcpListener) -> io::Result<(TcpStream, Handshake)> {
    let (mut socket, _) = listener.accept()?;
    socket.set_nonblocking(false)?;
    socket.set_read_timeout(Some(ATTEMPT_TIMEOUT))?;
    let caller = Handshake::read_from(&mut socket)?;
    Ok((socket, caller))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_never_keeps_a_connection_to_itself() {
        // Linux calls from even ports, and comes to this one within so many attempts.
        let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = (50_000..51_000).step_by(2).find(is_free).unwrap();
        let address = SocketAddr::from(([127, 0, 0, 1], port));
        let attempts = if cfg!(target_os = "linux") { 60_000 } else { 1 };
        assert!((0..attempts).all(|_| dial(address).is_err()));
        assert!(is_free(&port));
    }

    #[test]
    fn loopback_is_refused_where_another_machine_must_call() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        // The second address is reserved for documentation, and is never called.
        let apart = Hosts::new(["localhost:7300", "192.0.2.1:7300"], 0);
        let message = check_reachable(&apart, &listener).unwrap_err().to_string();
        assert!(message.contains("loopback address 127.0.0.1"), "{message}");

        let together = Hosts::new(["localhost:7300", "127.0.0.1:7301"], 0);
        assert!(check_reachable(&together, &listener).is_ok());
    }
}
