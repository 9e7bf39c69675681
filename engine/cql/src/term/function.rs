//! The built-in scalar functions, operators and casts. Names are matched without underscores, so
//! `to_date` and `toDate` are one function.

use std::sync::Arc;

use tidewell_protocol::DataType::{self, *};
use tidewell_protocol::value::integer;
use tidewell_protocol::{Error, Result, invalid, require};
use tidewell_storage::PartitionKey;

use super::number::{Number, common_type, rank};
use super::{Scope, Term, calendar, json, label, spelling};
use crate::allowance::Allowance;
use crate::syntax::ast::{Expression, Literal, TypeName};

type Typed = (Term, DataType);

/// A function of one value, for which an empty value is as good as null.
fn unary(
    argument: Term,
    function: impl Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync + 'static,
) -> Term {
    Term::strict(vec![argument], move |it| (!it[0].is_empty()).then(|| function(it[0])).transpose())
}

fn of_the_moment(
    data_type: DataType,
    make: impl Fn(i64) -> Vec<u8> + Send + Sync + 'static,
) -> Typed {
    (Term::Call(Arc::new(move |_, now_ms| Ok(Some(make(now_ms)))), Vec::new()), data_type)
}

fn convert_time((term, from): Typed, to: DataType) -> Typed {
    let result = to.clone();
    (unary(term, move |it| Ok(calendar::write_ms(&to, calendar::read_ms(&from, it)))), result)
}

fn native(type_name: &str, function: &str) -> Result<DataType> {
    DataType::native(type_name).ok_or_else(|| invalid!("there is no function {function}"))
}

impl Scope<'_> {
    pub(super) fn call(
        &mut self,
        name: &str,
        arguments: &[Expression],
        wanted: Option<&DataType>,
    ) -> Result<Typed> {
        if let Some(aggregate) = self.aggregate(name, arguments)? {
            return Ok(aggregate);
        }
        let receiver = &format!("arg0(system.{name})");
        let current =
            |to: DataType| of_the_moment(to.clone(), move |now_ms| calendar::write_ms(&to, now_ms));
        Ok(match (name.replace('_', "").as_str(), arguments) {
            ("now" | "currenttimeuuid", []) => of_the_moment(Timeuuid, calendar::next_uuid),
            ("uuid", []) => of_the_moment(Uuid, |_| uuid::Uuid::new_v4().into()),
            ("currenttimestamp", []) => current(Timestamp),
            ("currentdate", []) => current(Date),
            ("currenttime", []) => current(Time),
            (bound @ ("mintimeuuid" | "maxtimeuuid"), [time]) => {
                let is_last = bound == "maxtimeuuid";
                let time = self.term(time, &Timestamp, receiver)?;
                (unary(time, move |it| Ok(calendar::uuid_bound(integer(it), is_last))), Timeuuid)
            }
            ("todate", [time]) => convert_time(self.time(time)?, Date),
            ("totimestamp" | "dateof", [time]) => convert_time(self.time(time)?, Timestamp),
            ("tounixtimestamp" | "unixtimestampof", [time]) => {
                convert_time(self.time(time)?, Bigint)
            }
            ("floor", [time, step, start @ ..]) if start.len() <= 1 => {
                self.floor(time, step, start.first())?
            }
            ("token", _) => self.token(arguments)?,
            (life @ ("writetime" | "maxwritetime" | "ttl"), [target]) if self.has_columns => {
                self.life(life, target)?
            }
            (math @ ("abs" | "round" | "exp" | "log" | "log10"), [value]) => {
                self.math(math, value)?
            }
            (plain, [value]) if plain.starts_with("collection") || plain.starts_with("map") => {
                self.summary(plain, value)?
            }
            ("tojson", [value]) => self.as_json(value)?,
            ("fromjson", [text]) => self.parsed_json(name, text, wanted, receiver)?,
            ("-", [value]) => self.negation(value, wanted)?,
            ("+" | "-" | "*" | "/" | "%", [left, right]) => {
                self.operation(name.into(), left, right, wanted)?
            }
            (plain, [value]) if plain.ends_with("asblob") => (
                self.term(value, &native(plain.trim_end_matches("asblob"), name)?, receiver)?,
                Blob,
            ),
            (plain, [blob]) if plain.starts_with("blobas") => {
                let to = native(plain.trim_start_matches("blobas"), name)?;
                let (blob, result) = (self.term(blob, &Blob, receiver)?, to.clone());
                (
                    Term::strict(vec![blob], move |it| {
                        to.validate(it[0]).map(|()| Some(it[0].into()))
                    }),
                    result,
                )
            }
            _ => {
                return Err(invalid!(
                    "there is no function {name} that takes these {} arguments",
                    arguments.len()
                ));
            }
        })
    }

    fn as_json(&mut self, value: &Expression) -> Result<Typed> {
        let (value, data_type) = self.typed(value, None)?;
        Ok((
            Term::Call(
                Arc::new(move |it, _| Ok(Some(json::write(&data_type, it[0].as_deref())?.into()))),
                vec![value],
            ),
            Text,
        ))
    }

    fn parsed_json(
        &mut self,
        name: &str,
        text: &Expression,
        wanted: Option<&DataType>,
        receiver: &str,
    ) -> Result<Typed> {
        let to = wanted
            .cloned()
            .ok_or_else(|| invalid!("{name} cannot be used where its type is not known"))?;
        let (text, result) = (self.term(text, &Text, receiver)?, to.clone());
        Ok((
            Term::strict(vec![text], move |it| {
                json::read(&to, &String::from_utf8_lossy(it[0]), &Allowance::for_values())
            }),
            result,
        ))
    }

    fn negation(&mut self, value: &Expression, wanted: Option<&DataType>) -> Result<Typed> {
        let (value, data_type) = self.typed(value, wanted)?;
        let result = common_type(&data_type, &data_type)
            .ok_or_else(|| invalid!("{data_type} cannot be negated"))?;
        let to = result.clone();
        Ok((
            unary(value, move |it| {
                Number::read(&data_type, it).combine("*", &Number::Integer(-1), &to)
            }),
            result,
        ))
    }

    /// An argument that is a point in time, of any such type.
    fn time(&mut self, expression: &Expression) -> Result<Typed> {
        if matches!(expression, Expression::Literal(Literal::Text(_) | Literal::Integer(_))) {
            return Ok((self.term(expression, &Timestamp, "the time")?, Timestamp));
        }
        let (term, data_type) = self.typed(expression, Some(&Timestamp))?;
        require!(
            matches!(data_type, Timestamp | Timeuuid | Date | Bigint),
            "{} is a {data_type}, not a time",
            label(expression)
        );
        Ok((term, data_type))
    }

    fn floor(
        &mut self,
        time: &Expression,
        step: &Expression,
        start: Option<&Expression>,
    ) -> Result<Typed> {
        let (time, from) = self.typed(time, None)?;
        let receiver = if self.has_columns { "[selection]" } else { "arg1(system.floor)" };
        let step = self.term(step, &Duration, receiver)?;
        if from == Time && start.is_none() {
            let floor = |it: &[&[u8]]| {
                let (nanos, [0, 0, step @ 0..=i64::MAX]) =
                    (integer(it[0]), calendar::duration(it[1]))
                else {
                    return Err(invalid!("a time of day can be floored only to less than a day"));
                };
                Ok(Some((nanos - nanos % step.max(1)).to_be_bytes().into()))
            };
            return Ok((Term::strict(vec![time, step], floor), Time));
        }
        require!(matches!(from, Timestamp | Timeuuid | Date), "floor takes a time, not a {from}");
        let result = if from == Date { Date } else { Timestamp };
        let start = self.optional(start, &result, "arg2(system.floor)")?;
        let (start, to) =
            (start.unwrap_or(Term::Constant(Some(calendar::write_ms(&result, 0)))), result.clone());
        let floor = move |it: &[&[u8]]| {
            let step = calendar::duration(it[1]);
            require!(to != Date || step[2] == 0, "a date can be floored only to whole days");
            let ms = calendar::floor(
                calendar::read_ms(&from, it[0]),
                step,
                calendar::read_ms(&to, it[2]),
            )?;
            Ok(Some(calendar::write_ms(&to, ms)))
        };
        Ok((Term::strict(vec![time, step, start], floor), result))
    }

    fn token(&mut self, arguments: &[Expression]) -> Result<Typed> {
        let key = self.table.partition_key();
        require!(
            arguments.len() == key.len(),
            "token takes the {} values of the partition key",
            key.len()
        );
        let typed = arguments.iter().zip(key).enumerate();
        let parts = typed.map(|(at, (value, it))| {
            self.term(value, &it.data_type, &format!("arg{at}(system.token)"))
        });
        let token = |parts: &[&[u8]]| {
            Ok(Some(PartitionKey::new(0, parts.iter().copied()).token().to_be_bytes().into()))
        };
        Ok((Term::strict(parts.collect::<Result<_>>()?, token), Bigint))
    }

    fn operation(
        &mut self,
        operator: String,
        left: &Expression,
        right: &Expression,
        wanted: Option<&DataType>,
    ) -> Result<Typed> {
        // A number or marker takes the type that the result must have, where it can.
        let mut operand = |expression: &Expression, other: Option<&DataType>| {
            if matches!(expression, Expression::Literal(_) | Expression::Marker(..))
                && other.is_none_or(|it| rank(it).is_some())
                && let Some(wanted) = wanted
                && let Ok(term) = self.term(expression, wanted, &label(expression))
            {
                return Ok((term, wanted.clone()));
            }
            self.typed(
                expression,
                other.map(|it| if matches!(it, Timestamp | Date) { &Duration } else { it }),
            )
        };
        let (left, left_type) = operand(left, None)?;
        let (right, right_type) = operand(right, Some(&left_type))?;
        let operands = vec![left, right];
        match (left_type.clone(), operator.as_str(), &right_type) {
            (Text | Ascii, "+", Text | Ascii) => {
                Ok((Term::strict(operands, |it| Ok(Some(it.concat()))), Text))
            }
            (to @ (Timestamp | Date), "+" | "-", Duration) => {
                let add = move |it: &[&[u8]]| {
                    let step = calendar::duration(it[1]);
                    if to == Date && step[2] != 0 {
                        let cause = "only whole days can be added to a date".into();
                        return Err(Error::Function { name: operator.clone(), cause });
                    }
                    let ms = calendar::add(
                        calendar::read_ms(&to, it[0]),
                        step,
                        if operator == "+" { 1 } else { -1 },
                    )?;
                    Ok(Some(calendar::write_ms(&to, ms)))
                };
                Ok((Term::strict(operands, add), left_type))
            }
            _ => {
                let result = common_type(&left_type, &right_type);
                let result = result
                    .ok_or_else(|| invalid!("there is no {left_type} {operator} {right_type}"))?;
                let to = result.clone();
                let combine = move |it: &[&[u8]]| {
                    if it.iter().any(|operand| operand.is_empty()) {
                        return Ok(None);
                    }
                    Number::read(&left_type, it[0])
                        .combine(&operator, &Number::read(&right_type, it[1]), &to)
                        .map(Some)
                };
                Ok((Term::strict(operands, combine), result))
            }
        }
    }

    pub(super) fn cast(&mut self, value: &Expression, type_name: &TypeName) -> Result<Typed> {
        let ((term, from), to) = (self.typed(value, None)?, self.named_type(type_name)?);
        let result = to.clone();
        let term = match (&from, &to) {
            _ if from == to => term,
            (Ascii | Enum(_), Text) => term,
            (Timeuuid | Timestamp | Date, Timestamp | Date | Bigint) => {
                convert_time((term, from), to).0
            }
            (Float, Decimal) => {
                unary(term, move |it| super::literal::from_text(&spelling::text(&from, it), &to))
            }
            _ if rank(&from).is_some() && rank(&to).is_some() && to != Counter => {
                unary(term, move |it| Number::read(&from, it).write(&to))
            }
            (_, Text | Ascii) if from.is_native() && !matches!(from, Text | Blob | Duration) => {
                unary(term, move |it| Ok(spelling::text(&from, it).into()))
            }
            _ => return Err(invalid!("{from} cannot be cast to {to}")),
        };
        Ok((term, result))
    }
}
