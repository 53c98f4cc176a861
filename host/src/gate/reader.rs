//! A source with its policy, its time-out and its limits.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use super::{Policy, share::Sharing};
use crate::{
    Engine, Error, Outage, Source,
    boundary::Boundary,
    engine::{pairs, wit},
    source::{ErrorPages, Reading, Subject, Unreachable, parse, scope::ReadScope},
    text::{self, MAX_READING},
};

/// However many checks wait, a source is not asked more than this many things at once.
const CONCURRENT_READS: usize = 256;

/// A list in pages is read until two passes in a row agree. One change costs a third pass.
const MAX_PASSES: usize = 3;

#[derive(Clone, Copy, Serialize)]
pub struct ReadTimes {
    started_at: Timestamp,
    ended_at: Timestamp,
}

/// What one read found.
pub struct Observation {
    pub read: ReadTimes,
    pub reading: wit::Reading,
    pub boundary: Option<Boundary>,
    /// Why there is no answer.
    pub detail: Option<String>,
}

impl Observation {
    pub fn new(read: ReadTimes, result: Result<(wit::Reading, Boundary), Unreachable>) -> Self {
        match result {
            Ok((reading, boundary)) => Self { read, reading, boundary: Some(boundary), detail: None },
            Err(error) => Self {
                read,
                reading: wit::Reading::Unreachable(error.outage.into()),
                boundary: None,
                detail: Some(error.detail),
            },
        }
    }

    /// Gives the core's word that the source is unreachable the source's own explanation.
    pub fn explain(&self, error: Error) -> Error {
        match (error, &self.detail) {
            (Error::Unreachable(error), Some(detail)) => {
                Error::Unreachable(Unreachable::new(error.outage, detail))
            }
            (error, _) => error,
        }
    }
}

pub struct Reader {
    pub source: Arc<dyn Source>,
    /// Its `compare` has the paths of `require` and `ceiling` added, as grants carry it.
    pub policy: Policy,
    pub wit_policy: wit::Policy,
    pub rules: regrant_core::Rules,
    /// Whether `require` ties a record to the recipient.
    pub names_recipient: bool,
    pub error_pages: ErrorPages,
    /// A digest of the source's address and rules. A grant is good only while it stays the same.
    pub pin: String,
    /// A reader for each of the source's earlier definitions.
    earlier: Vec<Self>,
    sharing: Sharing<Subject, Arc<Observation>>,
    limits: Arc<Limits>,
}

/// What all definitions of a source share.
struct Limits {
    waiting: Semaphore,
    reading: Semaphore,
}

impl Reader {
    pub fn new(
        engine: &Engine,
        source: Arc<dyn Source>,
        policy: Policy,
        max_waiting: usize,
    ) -> Result<Self, Error> {
        let limits = Arc::new(Limits {
            waiting: Semaphore::new(max_waiting),
            reading: Semaphore::new(CONCURRENT_READS),
        });
        let define = |source| Self::define(engine, source, policy.clone(), limits.clone());
        let earlier = source.earlier_definitions().into_iter().map(define).collect::<Result<_, _>>()?;
        Ok(Self { earlier, ..define(source)? })
    }

    fn define(
        engine: &Engine,
        source: Arc<dyn Source>,
        mut policy: Policy,
        limits: Arc<Limits>,
    ) -> Result<Self, Error> {
        policy.require = super::issue::on_one_line(policy.require, "require")?;
        let error_pages = source.error_pages();
        let wit_policy = wit::Policy {
            rules: policy.compare.into(),
            require: pairs(&policy.require),
            ceiling: policy.ceiling.clone(),
            has_parts: matches!(error_pages, ErrorPages::InParts(_)),
        };
        policy.compare = engine.check_policy(&wit_policy)?.into();
        let (rules, names_recipient) =
            policy.in_core(|policy| (policy.rules().clone(), policy.names_recipient()))?;
        Ok(Self {
            pin: policy.pin(&source.address())?,
            source,
            policy,
            wit_policy,
            rules,
            names_recipient,
            error_pages,
            earlier: Vec::new(),
            sharing: Sharing::default(),
            limits,
        })
    }

    /// The reader for a grant with this pin. None if the source has been redefined since.
    pub fn pinned(&self, pin: &str) -> Option<&Self> {
        [self].into_iter().chain(&self.earlier).find(|reader| reader.pin == pin)
    }

    /// The name under which the store keeps the subject's highest `version`.
    pub fn counter(&self, name: &str, subject: &Subject) -> Option<String> {
        let pointer = self.policy.compare.version.as_ref()?;
        Some(text::fingerprint(&[name, &self.source.address(), pointer, &subject.to_string()]))
    }

    pub async fn boundary(&self) -> Result<Boundary, Unreachable> {
        self.in_time(self.source.boundary()).await
    }

    pub async fn observe(
        &self,
        subject: &Subject,
        now: impl Fn() -> Timestamp,
    ) -> Result<Arc<Observation>, Error> {
        let _waiting = self.limits.waiting.try_acquire().map_err(|_| Error::Overloaded)?;
        let read = async || {
            let started_at = now();
            let result = self.in_time(self.read(subject)).await;
            Arc::new(Observation::new(ReadTimes { started_at, ended_at: now() }, result))
        };
        Ok(self.sharing.run(subject, read).await)
    }

    async fn read(&self, subject: &Subject) -> Result<(wit::Reading, Boundary), Unreachable> {
        let _reading = self.limits.reading.acquire().await;
        let text = self.read_still(subject).await;
        // Afterwards, so that a file replaced by a writable one just before the read is found out.
        match (text, self.source.boundary().await) {
            (_, Err(breach @ Unreachable { outage: Outage::AgentWritable, .. })) => Err(breach),
            (Ok(text), _) if text.len() > MAX_READING => Err(Unreachable::too_large()),
            (text, boundary) if self.error_pages == ErrorPages::Never => {
                Ok((wit::Reading::Stored(text?), boundary?))
            }
            (text, boundary) => Ok((wit::Reading::Answer(text?), boundary?)),
        }
    }

    /// A reading that the source had at one moment. Pages are that only if a second pass finds the same.
    async fn read_still(&self, subject: &Subject) -> Result<String, Unreachable> {
        let mut previous: Option<String> = None;
        for _ in 0..MAX_PASSES {
            let text = match self.source.read(subject).await? {
                Reading::Pages(text) => text,
                whole => return Ok(whole.into_json()),
            };
            if let Some(previous) = previous
                && self.rules.agree(parse(&previous)?.root(), parse(&text)?.root())
            {
                return Ok(text);
            }
            previous = Some(text);
        }
        Err(Unreachable::new(
            Outage::Incomplete,
            "the list did not hold still while its pages were read; if some fields always change, leave them out with `watch` or `ignore`",
        ))
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Unreachable>>) -> Result<T, Unreachable> {
        let timeout = self.policy.timeout;
        let deadline = Instant::now() + timeout;
        let late = |_| Unreachable::new(Outage::NoAnswer, format_args!("no whole answer within {timeout:?}"));
        timeout_at(deadline, ReadScope { deadline }.around(work)).await.map_err(late)?
    }
}
