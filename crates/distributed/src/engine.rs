//! Sends and receives messages through a timely worker.
//!
//! The worker has a thread of its own, so that a busy process still answers.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use timely::WorkerConfig;
use timely::communication::Hooks;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::{Allocator, ProcessBuilder};
use timely::worker::Worker;

use crate::connect::connect;
use crate::error::{ClusterError, Fault};
use crate::hosts::Hosts;
use crate::link::{Connection, Link};
use crate::router::{Envelope, Message, Router, Transfer};

const WORKERS_PER_PROCESS: usize = 1;

/// The program's side of the worker's thread. The [`Router`] is the other side.
pub(crate) struct Engine {
    process: usize,
    /// Dropping this tells the router to stop.
    outbox: Option<Sender<Envelope>>,
    /// What each process has sent, in order. An inbox closes when its process is done, or any fails.
    inboxes: Vec<Receiver<Transfer>>,
    /// The first fault that the router found or heard of.
    fault: Arc<OnceLock<Fault>>,
    connections: Vec<Option<Arc<Connection>>>,
    thread: Option<JoinHandle<()>>,
}

impl Engine {
    /// Connects to the other processes, and starts the worker's thread.
    pub(crate) fn start(hosts: &Hosts) -> Result<Self, ClusterError> {
        let connections = open_connections(hosts)?;
        let links = connections
            .iter()
            .map(|connection| connection.clone().map(Link::new))
            .collect();
        let hooks = Hooks::default();
        let local =
            ProcessBuilder::new_typed_vector(WORKERS_PER_PROCESS, hooks.refill.clone(), None);
        let (mut builders, guard) = initialize_networking_from_sockets(
            local,
            links,
            hosts.process,
            WORKERS_PER_PROCESS,
            hooks,
        )
        .map_err(cannot_start)?;
        // Dropping the guard would panic if a reader was cut off. Its threads end by themselves.
        std::mem::forget(guard);
        let builder = builders.remove(0);

        let (outbox, outgoing) = channel();
        let (senders, inboxes): (Vec<_>, Vec<_>) = connections.iter().map(|_| channel()).unzip();
        let mut router = Router {
            hosts: hosts.clone(),
            outgoing,
            inboxes: senders.into_iter().map(Some).collect(),
            connections: connections.clone(),
        };
        let fault = Arc::new(OnceLock::new());
        let shared_fault = Arc::clone(&fault);
        let thread = thread::spawn(move || {
            let worker = Worker::new(
                WorkerConfig::default(),
                Allocator::Tcp(builder.build()),
                None,
            );
            let found = router.serve(worker);
            router.close_connections();
            // The fault is stored while the router is alive, and so before its inboxes close.
            if let Some(found) = found {
                let fault = shared_fault.get_or_init(|| found);
                if fault.process != router.hosts.process {
                    (router.hosts.on_fault)(fault);
                }
            }
        });

        Ok(Self {
            process: hosts.process,
            outbox: Some(outbox),
            inboxes,
            fault,
            connections,
            thread: Some(thread),
        })
    }

    /// Queues a message. After a fault it goes nowhere, and the next call to `receive` says why.
    pub(crate) fn send(&self, to: usize, message: Message) {
        if let Some(outbox) = &self.outbox
            && let Some(thread) = &self.thread
        {
            let from = self.process;
            let _ = outbox.send(Envelope { to, from, message });
            thread.thread().unpark();
        }
    }

    /// Waits for the next step of a transfer from a process. The result is `None` if that process is done.
    pub(crate) fn receive(&self, from: usize) -> Result<Option<Transfer>, Fault> {
        let value = self.inboxes[from].recv().ok();
        self.check()?;
        Ok(value)
    }

    /// Gives the fault, if any process has failed.
    pub(crate) fn check(&self) -> Result<(), Fault> {
        match self.fault.get() {
            Some(fault) => Err(fault.clone()),
            None => Ok(()),
        }
    }

    pub(crate) fn bytes_sent(&self) -> u64 {
        self.connections
            .iter()
            .flatten()
            .map(|connection| connection.bytes_sent.load(Relaxed))
            .sum()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.outbox = None;
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

/// A connection to each other process, and `None` in this one's place.
fn open_connections(hosts: &Hosts) -> Result<Vec<Option<Arc<Connection>>>, ClusterError> {
    let mut connections = Vec::new();
    for socket in connect(hosts)? {
        connections.push(match socket {
            Some(socket) => Some(Connection::new(socket, hosts.patience).map_err(cannot_start)?),
            None => None,
        });
    }
    Ok(connections)
}

fn cannot_start(cause: std::io::Error) -> ClusterError {
    ClusterError::Io {
        action: "start the network".into(),
        cause,
    }
}
