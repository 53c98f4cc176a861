//! A task belongs to the call that made it.

use std::sync::Arc;

use quick_cache::{Weighter, sync::Cache};
use regrant_gate::support::digest;
use regrant_json::Value;

use super::{Client, permit::Permit};
use crate::serve::limits::{MAX_TASKS, TASK_BYTES};

/// When it is full, a task that has not been asked for lately is forgotten, and so refused.
pub struct Tasks(Cache<String, Arc<Permit>, Size>);

#[derive(Clone)]
struct Size;

impl Weighter<String, Arc<Permit>> for Size {
    fn weight(&self, _: &String, permit: &Arc<Permit>) -> u64 {
        let arguments = permit.call.arguments.as_ref().map_or(0, |arguments| arguments.get().len());
        (TASK_BYTES / MAX_TASKS).max(arguments as u64)
    }
}

/// Two sessions may each have a task "1", so the owner is part of the name.
fn key(token: Option<&str>, recipient: &str, task: &str) -> String {
    digest::fingerprint(&[token.unwrap_or_default(), recipient, task])
}

impl Tasks {
    pub fn new() -> Self {
        Self(Cache::with_weighter(MAX_TASKS as usize, TASK_BYTES, Size))
    }

    /// Notes the task that a call's result announces, if it does.
    pub fn note(&self, result: Value<'_>, permit: &Arc<Permit>) {
        let is_task = result.get("resultType").and_then(Value::as_str).is_some_and(|kind| kind == "task");
        let task = result.get("task").or(is_task.then_some(result));
        if let Some(id) = task.and_then(|task| task.get("taskId")?.as_str()) {
            self.0.insert(key(permit.owner.as_deref(), &permit.call.recipient, &id), permit.clone());
        }
    }

    /// The call that made a task, if this client made it.
    pub fn of(&self, client: &Client, task: &str) -> Option<Arc<Permit>> {
        self.0.get(&key(client.token.as_deref(), &client.recipient, task))
    }

    /// The message with only the client's own tasks in `list`, which is a part of it.
    pub fn only_own(&self, client: &Client, message: &str, list: Value<'_>) -> String {
        let is_own = |task: &Value<'_>| {
            task.get("taskId").and_then(Value::as_str).is_some_and(|id| self.of(client, &id).is_some())
        };
        let own: Vec<String> = list.elements().filter(is_own).map(Value::to_json).collect();
        let mut message = message.to_owned();
        message.replace_range(list.span(), &format!("[{}]", own.join(",")));
        // It must stay one line of an event stream. In JSON, a line break is only ever white space.
        message.replace(['\r', '\n'], " ")
    }
}
