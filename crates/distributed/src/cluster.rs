//! The joined processes, and the exchanges that all their work is built from.

use std::fmt::Display;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::checkpoints::Checkpoints;
use crate::codec::{Digest, decode, encode};
use crate::difference::first_difference;
use crate::engine::Engine;
use crate::error::ClusterError;
use crate::hosts::Hosts;
use crate::router::{Message, Transfer};

/// A value is sent in pieces of this size.
const PIECE_BYTES: usize = 1 << 17;
const OUT_OF_STEP: &str = "is out of step; run the same program on all";

/// The processes once they have joined, as [`Hosts::run`] passes them to its closure.
///
/// Process 0 leads: it gets the results, and makes the choices. Every process must make the same
/// calls in the same order, except for the calls whose docs say that they are local.
pub struct Cluster {
    hosts: Hosts,
    /// This is `None` for a process alone.
    engine: Option<Engine>,
    checkpoints: Option<Checkpoints>,
}

impl Hosts {
    /// Joins the other processes and does `work`.
    ///
    /// It succeeds only if their work does too. An error here ends theirs.
    pub fn run<T, E: Display + From<ClusterError>>(
        self,
        work: impl FnOnce(&Cluster) -> Result<T, E>,
    ) -> Result<T, E> {
        let cluster = Cluster::join(self)?;
        let result = match cluster.agree("version of Mercer", env!("CARGO_PKG_VERSION")) {
            Ok(()) => work(&cluster),
            Err(error) => Err(error.into()),
        };
        match &result {
            Ok(_) => cluster.finish()?,
            Err(error) => cluster.announce_failure(error),
        }
        result
    }
}

impl Cluster {
    fn join(hosts: Hosts) -> Result<Self, ClusterError> {
        hosts.check()?;
        let engine = if hosts.addresses.len() > 1 {
            Some(Engine::start(&hosts)?)
        } else {
            None
        };
        Ok(Self {
            checkpoints: hosts.folder.clone().map(Checkpoints::new),
            hosts,
            engine,
        })
    }

    /// This process's place among the hosts, from 0. The call is local.
    pub fn process(&self) -> usize {
        self.hosts.process
    }

    /// The number of processes. The call is local.
    pub fn processes(&self) -> usize {
        self.hosts.addresses.len()
    }

    /// Whether finished work is [kept](Self::kept) in a folder. The call is local.
    pub fn keeps_work(&self) -> bool {
        self.checkpoints.is_some()
    }

    /// The number of bytes that this process has written to the network so far. The call is local.
    pub fn bytes_sent(&self) -> u64 {
        self.engine.as_ref().map_or(0, Engine::bytes_sent)
    }

    /// Gives an error if any process has failed. The call is local; make it during long work.
    pub fn check(&self) -> Result<(), ClusterError> {
        if let Some(engine) = &self.engine {
            engine.check()?;
        }
        Ok(())
    }

    /// Collects every process's value, in order, on process 0. The others get `None`.
    pub fn gather<T: Serialize + DeserializeOwned>(
        &self,
        value: T,
    ) -> Result<Option<Vec<T>>, ClusterError> {
        let Some(values) = self.gather_lazily(value)? else {
            return Ok(None);
        };
        Ok(Some(values.collect::<Result<_, _>>()?))
    }

    /// Gathers as [`gather`](Self::gather) does, but decodes each value only when it is wanted.
    pub(crate) fn gather_lazily<T: Serialize + DeserializeOwned>(
        &self,
        value: T,
    ) -> Result<Option<impl Iterator<Item = Result<T, ClusterError>>>, ClusterError> {
        if self.process() > 0 {
            self.send(0..1, &value)?;
            return Ok(None);
        }
        let others = (1..self.processes()).map(|from| self.receive(from));
        Ok(Some(std::iter::once(Ok(value)).chain(others)))
    }

    /// Gathers every process's value, calls `choose` on them on process 0 alone, and gives its
    /// result to every process.
    pub fn decide<T, U, E>(
        &self,
        value: T,
        choose: impl FnOnce(Vec<T>) -> Result<U, E>,
    ) -> Result<U, E>
    where
        T: Serialize + DeserializeOwned,
        U: Serialize + DeserializeOwned,
        E: From<ClusterError>,
    {
        let Some(values) = self.gather(value)? else {
            return Ok(self.receive(0)?);
        };
        let choice = choose(values)?;
        self.send(1..self.processes(), &choice)?;
        Ok(choice)
    }

    /// Refuses to go on unless every process has the same `value`. The error names the first field
    /// that differs, with both of its values, and calls the whole `what`.
    ///
    /// Values are compared as serde sees them, so a field that serde skips may differ.
    pub fn agree(&self, what: &str, value: &(impl Serialize + ?Sized)) -> Result<(), ClusterError> {
        let encoded = ByteBuf::from(encode(&value)?);
        self.decide(encoded, |values| {
            for (process, theirs) in values.iter().enumerate().skip(1) {
                if let Some(difference) = first_difference(&values[0], theirs)? {
                    let cause = format!(
                        "differs in its {what}: it has `{}` where process 0 has `{}`",
                        difference.theirs, difference.ours
                    );
                    return Err(self.hosts.blame(process, cause).into());
                }
            }
            Ok(())
        })
    }

    /// Does `work`, or reads its result from [the folder](Hosts::keep_in) if it was done before. The
    /// flag says whether it was read.
    ///
    /// `key` must hold all that the result depends on. The call is local.
    pub fn kept<T, E>(
        &self,
        key: &impl Serialize,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<(T, bool), E>
    where
        T: Serialize + DeserializeOwned,
        E: From<ClusterError>,
    {
        let Some(checkpoints) = &self.checkpoints else {
            return Ok((work()?, false));
        };
        let key = Digest::default()
            .and(&env!("CARGO_PKG_VERSION"))?
            .and(&std::any::type_name::<T>())?
            .and(key)?
            .value();
        if let Some(value) = checkpoints.load(key) {
            return Ok((value, true));
        }
        checkpoints.check_writable()?;
        let value = work()?;
        checkpoints.save(key, &value)?;
        Ok((value, false))
    }

    fn send(&self, recipients: Range<usize>, value: &impl Serialize) -> Result<(), ClusterError> {
        let Some(engine) = &self.engine else {
            return Ok(());
        };
        let bytes = encode(value)?;
        let (early, last) = bytes.split_at(bytes.len() - bytes.len() % PIECE_BYTES);
        for recipient in recipients {
            for piece in early.chunks(PIECE_BYTES) {
                engine.send(
                    recipient,
                    Message::Transfer(Transfer::Piece(ByteBuf::from(piece))),
                );
                if !matches!(self.next_from(engine, recipient)?, Transfer::Next) {
                    return Err(self.hosts.blame(recipient, OUT_OF_STEP).into());
                }
            }
            engine.send(
                recipient,
                Message::Transfer(Transfer::LastPiece(ByteBuf::from(last))),
            );
        }
        self.check()
    }

    fn receive<T: DeserializeOwned>(&self, from: usize) -> Result<T, ClusterError> {
        let engine = self.engine.as_ref().expect("there is another process");
        let mut bytes = Vec::new();
        loop {
            match self.next_from(engine, from)? {
                Transfer::Piece(piece) => {
                    engine.send(from, Message::Transfer(Transfer::Next));
                    bytes.extend_from_slice(&piece);
                }
                Transfer::LastPiece(piece) => {
                    bytes.extend_from_slice(&piece);
                    return decode(&bytes);
                }
                Transfer::Next => return Err(self.hosts.blame(from, OUT_OF_STEP).into()),
            }
        }
    }

    fn next_from(&self, engine: &Engine, from: usize) -> Result<Transfer, ClusterError> {
        let cause = "finished early; run the same program on all";
        Ok(engine
            .receive(from)?
            .ok_or_else(|| self.hosts.blame(from, cause))?)
    }

    /// The numbers of the other processes.
    fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.processes()).filter(|&other| other != self.process())
    }

    /// Tells the other processes that this one's work is done, and waits for theirs.
    fn finish(self) -> Result<(), ClusterError> {
        let Some(engine) = &self.engine else {
            return Ok(());
        };
        for other in self.others() {
            engine.send(other, Message::Done);
        }
        for other in self.others() {
            if engine.receive(other)?.is_some() {
                let cause = "went on past the end; run the same program on all";
                return Err(self.hosts.blame(other, cause).into());
            }
        }
        Ok(())
    }

    /// Tells the other processes why this one's work failed.
    fn announce_failure(self, error: &impl Display) {
        let Some(engine) = &self.engine else {
            return;
        };
        let fault = self
            .hosts
            .blame(self.process(), format!("failed: {error:#}"));
        for other in self.others() {
            engine.send(other, Message::Failed(fault.clone()));
        }
    }
}
