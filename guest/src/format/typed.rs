//! Reads a JSON value as one of our own types, and names the key of whatever is wrong.
//!
//! Serde copies a type's code for each deserializer that reads it, and serde_json's are large.
//! So every type is read by this one, whose generic parts are as small as they can be.

use crate::prelude::*;
use core::fmt;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Expected, Unexpected, Visitor};
use serde_json::{Value, map};

pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, Mismatch> {
    T::deserialize(Reader(value))
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, Mismatch> {
    from_value(&parse(text)?)
}

/// For stored state, of which nobody needs to know what is wrong with it.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    from_json(str::from_utf8(bytes).ok()?).ok()
}

fn parse(text: &str) -> Result<Value, Mismatch> {
    serde_json::from_str(text).map_err(de::Error::custom)
}

/// A value that does not fit its type. It displays as serde's message.
#[derive(Debug)]
pub struct Mismatch(Box<Details>);

#[derive(Debug)]
struct Details {
    message: String,
    key: String,
}

impl Mismatch {
    /// Such as `rules[0].then`. It is empty for the value as a whole.
    pub fn key(&self) -> &str {
        self.0.key.strip_prefix('.').unwrap_or(&self.0.key)
    }

    fn in_member(mut self, name: &str) -> Self {
        self.0.key = format!(".{name}{}", self.0.key);
        self
    }

    fn in_element(mut self, index: usize) -> Self {
        self.0.key = format!("[{index}]{}", self.0.key);
        self
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl core::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Box::new(Details { message: format!("{message}"), key: String::new() }))
    }
}

#[derive(Clone, Copy)]
struct Reader<'v>(&'v Value);

impl Reader<'_> {
    #[inline(never)]
    fn is_not(self, expected: &dyn Expected) -> Mismatch {
        let value = self.0;
        let found = match value {
            Value::Null => "null".into(),
            Value::Bool(_) => format!("boolean `{value}`"),
            Value::Number(number) if number.is_f64() => format!("floating point `{value}`"),
            Value::Number(_) => format!("integer `{value}`"),
            Value::String(_) => format!("string {value}"),
            Value::Array(_) => "sequence".into(),
            Value::Object(_) => "map".into(),
        };
        de::Error::invalid_type(Unexpected::Other(&found), expected)
    }
}

/// Methods of a deserializer that are all the method `$same`.
macro_rules! same_as {
    ($same:ident: $($method:ident $(($($unused:ty),*))?)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($(_: $unused,)*)? visitor: V) -> Result<V::Value, Mismatch> {
            self.$same(visitor)
        }
    )*};
}

type Names = &'static [&'static str];

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) if number.is_f64() => visitor.visit_f64(number.as_f64().unwrap_or(0.0)),
            Value::Number(_) => self.deserialize_u64(visitor),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let Value::Bool(flag) = self.0 else { return Err(self.is_not(&visitor)) };
        visitor.visit_bool(*flag)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match (self.0.as_u64(), self.0.as_i64()) {
            (Some(number), _) => visitor.visit_u64(number),
            (_, Some(negative)) => visitor.visit_i64(negative),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let Value::String(text) = self.0 else { return Err(self.is_not(&visitor)) };
        visitor.visit_str(text)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let Value::Array(all) = self.0 else { return Err(self.is_not(&visitor)) };
        visitor.visit_seq(&mut Elements { all, taken: 0 })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let Value::Object(members) = self.0 else { return Err(self.is_not(&visitor)) };
        visitor.visit_map(&mut Members { rest: members.iter(), current: Member("", self.0) })
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: Names, visitor: V) -> Result<V::Value, Mismatch> {
        match (self.0, self.0.as_object().filter(|only| only.len() == 1).and_then(|only| only.iter().next()))
        {
            (Value::String(name), _) => visitor.visit_enum(Member(name, &Value::Null)),
            (_, Some((name, content))) => visitor.visit_enum(Member(name, content)),
            _ => Err(self.is_not(&visitor)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_unit()
    }

    same_as!(deserialize_u64: deserialize_u8 deserialize_u16 deserialize_u32);
    same_as!(deserialize_u64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    same_as!(deserialize_str: deserialize_string deserialize_char deserialize_identifier);
    same_as!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&str, usize));
    same_as!(deserialize_map: deserialize_struct(&str, Names));
    same_as!(deserialize_any: deserialize_f32 deserialize_f64 deserialize_bytes deserialize_byte_buf);
    same_as!(deserialize_any: deserialize_unit deserialize_unit_struct(&str));
}

struct Elements<'v> {
    all: &'v [Value],
    taken: usize,
}

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        let Some(element) = self.all.get(self.taken) else { return Ok(None) };
        self.taken += 1;
        seed.deserialize(Reader(element)).map(Some).map_err(|error| error.in_element(self.taken - 1))
    }
}

/// A name and its value: a member of an object, or a variant of an enum.
#[derive(Clone, Copy)]
struct Member<'v>(&'v str, &'v Value);

struct Members<'v> {
    rest: map::Iter<'v>,
    current: Member<'v>,
}

impl<'de> de::MapAccess<'de> for Members<'_> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        let Some((name, value)) = self.rest.next() else { return Ok(None) };
        self.current = Member(name, value);
        seed.deserialize(StrDeserializer::new(name))
            .map(Some)
            .map_err(|error: Mismatch| error.in_member(name))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mismatch> {
        de::VariantAccess::newtype_variant_seed(self.current, seed)
    }
}

impl<'de> de::EnumAccess<'de> for Member<'_> {
    type Error = Mismatch;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Mismatch> {
        Ok((seed.deserialize(StrDeserializer::<Mismatch>::new(self.0))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Member<'_> {
    type Error = Mismatch;

    fn unit_variant(self) -> Result<(), Mismatch> {
        if self.1.is_null() { Ok(()) } else { Err(Reader(self.1).is_not(&"unit")) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Mismatch> {
        seed.deserialize(Reader(self.1)).map_err(|error| error.in_member(self.0))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Mismatch> {
        Reader(self.1).deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: Names, visitor: V) -> Result<V::Value, Mismatch> {
        Reader(self.1).deserialize_map(visitor)
    }
}
