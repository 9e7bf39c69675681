//! The functions of one number, and those that sum up one collection.

use bigdecimal::RoundingMode;
use tidewell_protocol::value::{collection, elements};
use tidewell_protocol::{DataType, Result, invalid, require};

use super::number::{Number, rank};
use super::{Aggregate, Scope, Term, Total};
use crate::syntax::ast::Expression;

/// As in Java, a float is rounded by way of an `int`, and a double by way of a `long`.
fn rounded(number: f64, data_type: &DataType) -> f64 {
    let nearest = number.floor() + f64::from(number - number.floor() >= 0.5);
    if *data_type == DataType::Float { (nearest as i32).into() } else { nearest as i64 as f64 }
}

impl Scope<'_> {
    /// The result has the argument's type, so the logarithm of an integer is cut off.
    pub(super) fn math(&mut self, name: &str, value: &Expression) -> Result<(Term, DataType)> {
        let (value, data_type) = self.typed(value, None)?;
        require!(rank(&data_type).is_some(), "{name} takes a number, not {data_type}");
        require!(
            matches!(name, "abs" | "round") || data_type.width().is_some(),
            "{name} of a {data_type} is not supported; cast it to double"
        );
        let (name, result) = (name.to_owned(), data_type.clone());
        let compute = move |it: &[&[u8]]| {
            let number = match (name.as_str(), Number::read(&data_type, it[0])) {
                ("abs", Number::Integer(it)) => Number::Integer(it.wrapping_abs()),
                ("abs", Number::Floating(it)) => Number::Floating(it.abs()),
                ("abs", Number::Exact(it)) => Number::Exact(it.abs()),
                ("round", Number::Floating(it)) => Number::Floating(rounded(it, &data_type)),
                ("round", it @ Number::Exact(_)) => {
                    Number::Exact(it.exact()?.with_scale_round(0, RoundingMode::HalfUp))
                }
                ("round", whole) => whole,
                ("exp", it) => Number::Floating(it.floating().exp()),
                ("log", it) => Number::Floating(it.floating().ln()),
                (_, it) => Number::Floating(it.floating().log10()),
            };
            number.write(&data_type).map(Some)
        };
        Ok((Term::strict(vec![value], compute), result))
    }

    /// `map_keys`, `map_values`, and `collection_` with the name of an aggregate.
    pub(super) fn summary(&mut self, name: &str, value: &Expression) -> Result<(Term, DataType)> {
        let (value, data_type) = self.typed(value, None)?;
        let half = |skip: usize| {
            move |it: &[&[u8]]| Ok(Some(collection(elements(it[0]).skip(skip).step_by(2))))
        };
        Ok(match (name, &data_type) {
            ("mapkeys", DataType::Map(key, _)) => {
                (Term::strict(vec![value], half(0)), DataType::Set(key.clone()))
            }
            ("mapvalues", DataType::Map(_, item)) => {
                (Term::strict(vec![value], half(1)), DataType::List(item.clone()))
            }
            ("collectioncount", _) if data_type.is_collection() => {
                let count = |it: &[&[u8]]| Ok(it[0].get(..4).map(Vec::from));
                (Term::strict(vec![value], count), DataType::Int)
            }
            (_, DataType::List(item) | DataType::Set(item)) if name.starts_with("collection") => {
                let aggregate =
                    Aggregate::of_elements(name.trim_start_matches("collection"), item)?;
                let fold = move |it: &[&[u8]]| {
                    let mut total = Total::default();
                    elements(it[0]).try_for_each(|item| aggregate.add(&mut total, Some(item)))?;
                    aggregate.finish(total)
                };
                (Term::strict(vec![value], fold), DataType::clone(item))
            }
            _ => return Err(invalid!("{name} cannot take a {data_type}")),
        })
    }
}
