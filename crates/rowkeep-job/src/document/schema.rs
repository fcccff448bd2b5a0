//! The JSON Schema of job files, which comes from the specification's own types.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::conform::{has_type, words};
use crate::Job;

/// The shape of a job, or of a part of one, once it has been read.
pub(super) fn strict<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
        .into_root_schema_for::<T>()
}

/// The shape of a job as people may write it, for editors.
pub fn json_schema() -> Value {
    let mut schema = strict::<Job>();
    RecursiveTransform(loosen).transform(&mut schema);
    schema.to_value()
}

fn loosen(schema: &mut Schema) {
    let form = schema.as_value().clone();
    schema.remove("default");
    schema.remove("format");
    if words(&form).next().is_some() {
        if words(&form).any(|word| ["true", "off"].contains(&word)) {
            schema.remove("type");
            schema.remove("const");
            schema.insert("enum".into(), words(&form).map(Value::from).chain([true.into(), false.into()]).collect());
        }
    } else if has_type(&form, "string") {
        schema.insert("type".into(), json!(["string", "number", "boolean", "null"]));
    } else if has_type(&form, "array") {
        // `items` says nothing of a single value, which may stand for a list of one.
        schema.insert("type".into(), json!(["array", "string", "object", "null"]));
    } else if ["boolean", "integer", "number"].iter().any(|kind| has_type(&form, kind)) {
        // Also `off`, `5%` and `${NAME}`.
        let own = form["type"].as_array().cloned().unwrap_or_else(|| vec![form["type"].clone()]);
        schema.insert("type".into(), own.into_iter().chain(["string".into()]).collect());
    }
}
