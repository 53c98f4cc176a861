//! An AuthZEN evaluation, and the call that it stands for.

use regrant_json::{Document, Kind};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    Error, Json,
    serve::{json, mcp},
};

#[derive(Clone, Deserialize, utoipa::ToSchema)]
pub struct Entity {
    r#type: String,
    id: String,
}

#[derive(Deserialize, utoipa::ToSchema)]
struct Action {
    /// The scope, or a method of MCP.
    name: String,
    /// A grant's `bind` sees them at `/action/properties`.
    #[schema(value_type = Option<Object>)]
    properties: Option<Json>,
}

#[derive(Deserialize, utoipa::ToSchema)]
struct Context {
    /// The grant's token.
    token: Option<String>,
}

#[derive(Deserialize, utoipa::ToSchema)]
pub struct Evaluation {
    /// The recipient: `TYPE:ID`, or the `id` alone.
    subject: Option<Entity>,
    action: Option<Action>,
    /// The arguments that a grant's `bind` points into.
    #[schema(value_type = Option<Entity>)]
    resource: Option<Json>,
    context: Option<Context>,
}

impl Evaluation {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let document = Document::parse(text).map_err(|error| Error::invalid("", error))?;
        // serde would take an array of their fields too.
        let is_wrong = |name: &&str| document.root().get(name).is_some_and(|part| part.kind() == Kind::Array);
        match ["subject", "action", "context", "options"].into_iter().find(is_wrong) {
            Some(name) => Err(Error::invalid(name, "expected an object")),
            None => json::parse(text),
        }
    }

    /// Each of the four parts, if given, takes the place of the default's as a whole.
    pub fn call(&self, defaults: &Self) -> Result<Call, Error> {
        let missing = |field| move || Error::invalid(field, "is required");
        let subject = self.subject.as_ref().or(defaults.subject.as_ref()).ok_or_else(missing("subject"))?;
        let action = self.action.as_ref().or(defaults.action.as_ref()).ok_or_else(missing("action"))?;
        let resource =
            self.resource.as_ref().or(defaults.resource.as_ref()).ok_or_else(missing("resource"))?;
        let entity = json::parse::<Entity>(resource.get()).map_err(|error| error.within("resource"))?;
        let context = self.context.as_ref().or(defaults.context.as_ref());
        Ok(Call {
            token: context.and_then(|context| context.token.clone()),
            subject: subject.clone(),
            scope: mcp::scope_of(&action.name, &entity.id).unwrap_or_else(|| action.name.clone()),
            arguments: arguments(resource, action),
        })
    }
}

/// An evaluation in the gate's terms, but for its recipient, which depends on how its grant names that.
pub struct Call {
    pub token: Option<String>,
    pub subject: Entity,
    pub scope: String,
    pub arguments: Result<Json, Error>,
}

/// The resource, with the action's properties beside its own fields.
fn arguments(resource: &Json, action: &Action) -> Result<Json, Error> {
    if Document::parse(resource.get()).map_err(Error::internal)?.root().get("action").is_some() {
        return Err(Error::invalid("resource.action", "could be taken for the action's own properties"));
    }
    let Some(properties) = &action.properties else { return Ok(resource.clone()) };
    let members = resource.get().strip_suffix('}').unwrap_or_default();
    RawValue::from_string(format!(r#"{members},"action":{{"properties":{properties}}}}}"#))
        .map_err(Error::internal)
}

impl Entity {
    /// This subject's name, in the form in which its grant names `granted`: with a type or without.
    pub fn recipient(&self, granted: Option<&str>) -> String {
        let Self { r#type, id } = self;
        // The binding for MCP gives every subject the type "identity".
        let is_whole_name = r#type == "identity" || id.split_once(':').is_some_and(|(own, _)| own == r#type);
        match granted {
            Some(granted) if granted == id && (is_whole_name || !id.contains(':')) => id.clone(),
            // A type ends at the first colon, so it cannot have one.
            Some(granted) if granted.contains(':') => format!("{}:{id}", r#type.replace(':', "%3A")),
            _ => id.clone(),
        }
    }
}
