//! The gate: it joins the engine, the sources and the store, and makes no decision of its own.

mod archive;
mod cache;
mod check;
mod coalescer;
mod issue;
mod lookup;
mod manage;
mod policy;
mod probe;
mod reader;
mod records;
mod search;
mod sessions;
mod stored;
mod strangers;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64},
    },
};

use async_trait::async_trait;
use jiff::Timestamp;
use tokio::sync::{Semaphore, SemaphorePermit};

use self::{
    cache::GrantCache,
    coalescer::ReadCoalescer,
    reader::{Reader, SourceRead},
};
use crate::{
    Boundary, Engine, Error, Outage, Source,
    limits::{DEFAULT_MAX_WAITING, MAX_EXPORTS, MAX_SEARCHES},
    memory::{Budget, Lease, Share},
    source::{Subject, Unreachable},
    store::Store,
    support::descriptors,
};

pub use self::{
    policy::Policy,
    probe::{Probe, Sample},
};

type Clock = Box<dyn Fn() -> Timestamp + Send + Sync>;

/// Issues grants and checks calls. Clones share everything.
///
/// Each method takes `key`, the name under which evidence records the caller. The gate itself has
/// no roles: whoever holds it may do all that an issuer may.
#[derive(Clone)]
pub struct Gate(Arc<Inner>);

struct Inner {
    engine: Engine,
    store: Box<dyn Store>,
    grant_cache: GrantCache,
    readers: BTreeMap<String, Reader>,
    own_files: Option<Box<dyn OwnFiles>>,
    own_checks: ReadCoalescer<(), Result<Boundary, Unreachable>>,
    clock: Clock,
    requests: Semaphore,
    /// The memory for work that has no source to read.
    spare_memory: Arc<Share>,
    /// Apart, so that nothing can hold up a revocation.
    revoking_memory: Arc<Share>,
    exports: Arc<Semaphore>,
    searches: Arc<Semaphore>,
    /// Requests with neither a key nor a known token, since they were last recorded.
    strangers: AtomicU64,
    is_count_due: AtomicBool,
}

/// The gate's own configuration, secrets and store, which the agent must not reach.
#[async_trait]
pub trait OwnFiles: Send + Sync + 'static {
    /// Whether there is anything to look at. If not, the finding is [`Boundary::Declared`].
    fn is_checkable(&self) -> bool;

    /// Looks at them as they are now.
    async fn check(&self) -> Result<Boundary, Unreachable>;
}

/// A gate that is being put together.
pub struct Builder {
    engine: Engine,
    store: Box<dyn Store>,
    sources: Vec<(String, Arc<dyn Source>, Policy)>,
    own_files: Option<Box<dyn OwnFiles>>,
    clock: Clock,
    max_waiting: usize,
    budget: Budget,
}

impl Builder {
    /// Adds a source, under the name that requests for grants give.
    pub fn source(mut self, name: &str, source: impl Source, policy: Policy) -> Self {
        self.sources.push((name.to_owned(), Arc::new(source), policy));
        self
    }

    /// The gate's own configuration, secrets and store, which are checked along with each read.
    pub fn protect(self, own_files: impl OwnFiles) -> Self {
        Self { own_files: Some(Box::new(own_files)), ..self }
    }

    /// Replaces the system's clock, for tests.
    pub fn clock(self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Box::new(clock), ..self }
    }

    /// How many requests may wait on one source: 2048 unless set. Four times as many may be under
    /// way in all. Beyond that, they fail with [`Error::Overloaded`].
    pub fn max_waiting(self, max_waiting: usize) -> Self {
        Self { max_waiting: max_waiting.clamp(1, 1 << 20), ..self }
    }

    /// The memory budget in bytes: 512 MB unless set, and at least 128 MB. Checks get half of it. One that
    /// does not fit waits for up to 10 seconds, and then fails with [`Error::Overloaded`].
    pub fn max_memory(self, bytes: usize) -> Self {
        Self { budget: Budget(bytes.max(Budget::SMALLEST.0)), ..self }
    }

    /// Fails if the agent can write a source or the gate's own files. A source that is merely down
    /// does not stop it: checks on that source are REFUSED_UNREACHABLE until it has been examined.
    pub async fn build(self) -> Result<Gate, Error> {
        let Self { engine, store, sources, own_files, clock, max_waiting, budget } = self;
        let share = Share::divide(budget.for_checks(), sources.len() + 2, max_waiting);
        let mut readers = BTreeMap::new();
        for (name, source, policy) in sources {
            let reader = Reader::new(&engine, source, policy, max_waiting, share())
                .map_err(|error| error.within(&format!("sources.{name}")))?;
            if readers.insert(name.clone(), reader).is_some() {
                return Err(Error::invalid("sources", format_args!("\"{name}\" is defined twice")));
            }
        }
        let requests = Semaphore::new(4 * max_waiting);
        let gate = Inner {
            engine,
            store,
            grant_cache: GrantCache::new(budget.for_grant_cache()),
            readers,
            own_files,
            own_checks: ReadCoalescer::default(),
            clock,
            requests,
            spare_memory: share(),
            revoking_memory: share(),
            exports: Arc::new(Semaphore::new(MAX_EXPORTS)),
            searches: Arc::new(Semaphore::new(MAX_SEARCHES)),
            strangers: AtomicU64::new(0),
            is_count_due: AtomicBool::new(false),
        };
        let own = gate.own_boundary().await.map_err(|error| Error::Boundary(error.detail))?;
        tracing::info!(boundary = %own, "the gate's own files and store");
        let examined = gate.readers.iter().map(async |(name, reader)| (name, reader.boundary().await));
        for (name, finding) in futures_util::future::join_all(examined).await {
            match finding {
                Ok(boundary) => tracing::info!(source = name, %boundary, "source defined"),
                Err(Unreachable { outage: Outage::AgentWritable, detail }) => {
                    return Err(Error::Boundary(format!("source {name}: {detail}")));
                }
                Err(error) => tracing::warn!(source = name, %error, "the source could not be examined yet"),
            }
        }
        Ok(Gate(Arc::new(gate)))
    }
}

impl Gate {
    /// Begins a gate. Add its sources, and then [`Builder::build`] it.
    pub fn builder(engine: Engine, store: impl Store) -> Builder {
        Builder {
            engine,
            store: Box::new(store),
            sources: Vec::new(),
            own_files: None,
            clock: Box::new(Timestamp::now),
            max_waiting: DEFAULT_MAX_WAITING,
            budget: Budget::DEFAULT,
        }
    }

    /// Whether the store works. Sources do not count: one being down is a verdict, not a failure.
    pub async fn ready(&self) -> Result<(), Error> {
        self.0.store.ready().await
    }

    /// Commits what is waiting, and leaves an SQLite store as one whole file. Later requests fail.
    pub async fn close(&self) -> Result<(), Error> {
        self.0.record_strangers().await;
        self.0.store.close().await
    }
}

/// One read, and what was known of the gate's own boundary as it was made.
struct CheckedRead {
    source: Arc<SourceRead>,
    own_boundary: Option<Boundary>,
}

impl Inner {
    /// To the microsecond, as the core keeps time.
    fn now(&self) -> Timestamp {
        let now = (self.clock)();
        Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
    }

    fn admit_request(&self) -> Result<SemaphorePermit<'_>, Error> {
        self.requests.try_acquire().map_err(|_| Error::Overloaded)
    }

    async fn own_boundary(&self) -> Result<Boundary, Unreachable> {
        let files = match self.own_files.as_ref().filter(|files| files.is_checkable()) {
            Some(files) => self.own_checks.run(&(), || files.check()).await?,
            None => Boundary::Declared,
        };
        Ok(self.store.boundary().await?.into_iter().fold(files, Boundary::and))
    }

    /// Reads a source, with a read that begins after this call does. The lease grows to cover the reading.
    async fn read(
        &self,
        reader: &Reader,
        subject: &Subject,
        lease: &Lease,
        snapshot: usize,
    ) -> Result<CheckedRead, Error> {
        let read = reader.read(subject, || self.now(), lease, snapshot);
        let (source, own) = tokio::join!(read, self.own_boundary());
        match own {
            Ok(own) => Ok(CheckedRead { source: source?, own_boundary: Some(own) }),
            Err(error) if descriptors::explains(&error.detail) => Err(Error::Overloaded),
            Err(breach @ Unreachable { outage: Outage::AgentWritable, .. }) => Ok(CheckedRead {
                source: Arc::new(SourceRead::new(source?.read, Err(breach))),
                own_boundary: None,
            }),
            Err(error) => Err(Error::store(error.detail)),
        }
    }
}
