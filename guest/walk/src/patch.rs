//! The difference between two JSON values. This is a stored format.
//!
//! An object patches the members that it names. It patches a list's elements by their indices, and
//! `length` is the list's new length. Null removes a member, a list holds a new value, and any other
//! patch is itself the new value.

use lastpage_formats::prelude::*;
use serde_json::{Map, Value};

const LENGTH: &str = "length";

pub fn between(old: &Value, new: &Value) -> Value {
    let mut patch = Map::new();
    let mut compare = |name: &dyn ToString, old: Option<&Value>, new: &Value| {
        if old != Some(new) {
            patch.insert(name.to_string(), between(old.unwrap_or(&Value::Null), new));
        }
    };
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            new.iter().for_each(|(name, value)| compare(name, old.get(name), value));
            for name in old.keys().filter(|name| !new.contains_key(*name)) {
                patch.insert(name.clone(), Value::Null);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            new.iter().enumerate().for_each(|(at, value)| compare(&at, old.get(at), value));
            compare(&LENGTH, Some(&old.len().into()), &new.len().into());
        }
        (_, Value::Object(_) | Value::Array(_) | Value::Null) => return Value::Array(vec![new.clone()]),
        _ => return new.clone(),
    }
    Value::Object(patch)
}

/// None if the patch was not made for this value.
pub fn apply(value: &mut Value, patch: &Value) -> Option<()> {
    match (value, patch) {
        (Value::Object(members), Value::Object(patch)) => {
            for (name, patch) in patch {
                match patch {
                    Value::Null => drop(members.remove(name)),
                    _ => apply(members.entry(name.as_str()).or_insert(Value::Null), patch)?,
                }
            }
        }
        (Value::Array(elements), Value::Object(patch)) => {
            if let Some(length) = patch.get(LENGTH) {
                let most = (elements.len() + patch.len()) as u64;
                elements.resize(length.as_u64().filter(|length| *length < most)? as usize, Value::Null);
            }
            for (name, patch) in patch.iter().filter(|(name, _)| *name != LENGTH) {
                apply(elements.get_mut(name.parse::<usize>().ok()?)?, patch)?;
            }
        }
        (_, Value::Object(_)) => return None,
        (value, Value::Array(new)) => *value = new.first()?.clone(),
        (value, new) => *value = new.clone(),
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_patch_turns_any_value_into_any_other() {
        let values = json!([
            null, 1, "a", [], {}, [null], [1, 2, 3], [1, [2]], [1, {"a": null}, 3, null],
            {"a": null}, {"a": 1, "length": 2}, {"a": {"b": [1]}}, {"a": {"b": [1, 2], "c": {}}},
        ]);
        for old in values.as_array().unwrap() {
            for new in values.as_array().unwrap() {
                let mut value = old.clone();
                apply(&mut value, &between(old, new)).unwrap();
                assert_eq!(&value, new, "from {old}");
            }
        }
    }
}
