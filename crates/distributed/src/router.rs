//! The loop on the worker's thread, which carries messages and watches for lost processes.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use timely::dataflow::InputHandle;
use timely::dataflow::operators::{Exchange, Input, Inspect};
use timely::worker::Worker;

use crate::error::Fault;
use crate::hosts::Hosts;
use crate::link::Connection;

/// The longest that a lost socket goes unnoticed.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The longest that a process waits, on leaving, for the others to receive its last message.
const LINGER: Duration = Duration::from_secs(2);
const LINGER_POLL_INTERVAL: Duration = Duration::from_millis(1);
const HEARTBEATS_PER_PATIENCE: u32 = 5;
/// This many steps of the worker take a message through every operator of the dataflow.
const STEPS_PER_TURN: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Message {
    /// A step in passing a value between the programs.
    Transfer(Transfer),
    /// The sender is still alive.
    Heartbeat,
    /// The sender has finished its work.
    Done,
    /// The sender, or a process that it knows of, has failed.
    Failed(Fault),
}

/// A value travels in pieces, and each waits until the one before it has been taken. So a process holds
/// little of the values that it has not yet asked for, however many others send to it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Transfer {
    /// A piece that more will follow.
    Piece(ByteBuf),
    /// The recipient has taken a piece, and wants the next.
    Next,
    /// The end of a value, or all of a small one.
    LastPiece(ByteBuf),
}

/// A message with the numbers of its recipient and its sender.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub(crate) to: usize,
    pub(crate) from: usize,
    pub(crate) message: Message,
}

pub(crate) struct Router {
    pub(crate) hosts: Hosts,
    /// What the program wants to send.
    pub(crate) outgoing: Receiver<Envelope>,
    /// Where the values from each process go, or `None` once that process is done.
    pub(crate) inboxes: Vec<Option<Sender<Transfer>>>,
    pub(crate) connections: Vec<Option<Arc<Connection>>>,
}

impl Router {
    /// Carries messages until the engine is dropped, or until a process fails and gives its fault.
    pub(crate) fn serve(&mut self, mut worker: Worker) -> Option<Fault> {
        let mut input = InputHandle::new();
        let (arrived, arrivals) = channel();
        worker.dataflow::<u64, _, _>(|scope| {
            scope
                .input_from(&mut input)
                .container::<Vec<Envelope>>()
                .exchange(|envelope| envelope.to as u64)
                .inspect(move |envelope| {
                    let _ = arrived.send(envelope.clone());
                });
        });

        let mut last_heartbeat = Instant::now();
        let mut fault: Option<Fault> = None;
        loop {
            let (mut batch, is_engine_dropped) = self.take_outgoing();
            if let Some(fault) = &fault {
                // A fault is passed on, or the others might blame this process for leaving.
                batch.extend(self.to_everyone(Message::Failed(fault.clone())));
            } else if last_heartbeat.elapsed() > self.hosts.patience / HEARTBEATS_PER_PATIENCE {
                batch.extend(self.to_everyone(Message::Heartbeat));
                last_heartbeat = Instant::now();
            }
            if !batch.is_empty() {
                input.send_batch(&mut batch);
                // timely holds messages back until their time is over.
                input.advance_to(input.time() + 1);
            }

            // The ends are read before the steps, which then deliver all that came before them.
            let ends = self.connection_ends();
            for _ in 0..STEPS_PER_TURN {
                worker.step();
            }
            if is_engine_dropped || fault.is_some() {
                return fault;
            }

            fault = self.deliver(&arrivals).or_else(|| self.first_lost(&ends));
            if fault.is_none() {
                thread::park_timeout(POLL_INTERVAL);
            }
        }
    }

    /// The messages that are waiting to be sent, and whether the engine has been dropped.
    fn take_outgoing(&self) -> (Vec<Envelope>, bool) {
        let mut batch = Vec::new();
        loop {
            match self.outgoing.try_recv() {
                Ok(envelope) => batch.push(envelope),
                Err(reason) => return (batch, reason == TryRecvError::Disconnected),
            }
        }
    }

    fn to_everyone(&self, message: Message) -> impl Iterator<Item = Envelope> {
        (0..self.connections.len()).map(move |to| Envelope {
            to,
            from: self.hosts.process,
            message: message.clone(),
        })
    }

    /// For each process, why its connection has ended, if it has.
    fn connection_ends(&self) -> Vec<Option<ErrorKind>> {
        self.connections
            .iter()
            .map(|connection| connection.as_ref()?.ended.get().copied())
            .collect()
    }

    /// Hands the values that have arrived to the program, and gives the first fault among them.
    fn deliver(&mut self, arrivals: &Receiver<Envelope>) -> Option<Fault> {
        let mut first_fault = None;
        for envelope in arrivals.try_iter() {
            match envelope.message {
                Message::Transfer(transfer) => {
                    if let Some(inbox) = &self.inboxes[envelope.from] {
                        let _ = inbox.send(transfer);
                    }
                }
                Message::Heartbeat => {}
                Message::Done => self.inboxes[envelope.from] = None,
                Message::Failed(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        first_fault
    }

    /// The fault of the first process whose connection ended before it was done.
    fn first_lost(&self, ends: &[Option<ErrorKind>]) -> Option<Fault> {
        let is_lost = |&process: &usize| ends[process].is_some() && self.inboxes[process].is_some();
        let lost = (0..ends.len()).find(is_lost)?;
        let cause = match ends[lost] {
            Some(ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                format!("has been silent for {} s", self.hosts.patience.as_secs())
            }
            _ => "ended before its work was done".to_owned(),
        };
        Some(self.hosts.blame(lost, cause))
    }

    /// Waits a little for both ends of each connection to finish, and then releases them. Closing a
    /// socket that the other end still writes to could lose what was sent last.
    pub(crate) fn close_connections(&self) {
        let connections = || self.connections.iter().flatten();
        let deadline = Instant::now() + LINGER;
        while Instant::now() < deadline && !connections().all(|connection| connection.is_closed()) {
            thread::sleep(LINGER_POLL_INTERVAL);
        }
        for connection in connections() {
            connection.release();
        }
    }
}
