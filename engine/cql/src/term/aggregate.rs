//! count, min, max, sum and avg. As in Cassandra, a sum or average has its argument's type.

use bigdecimal::{BigDecimal, RoundingMode};
use tidewell_protocol::{DataType, Result, invalid, require};

use super::number::{Number, decimal_sum, rank};
use super::{Scope, Term};
use crate::syntax::ast::Expression;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// What a column that is not aggregated shows of its group.
    First,
    Count,
    Min,
    Max,
    Sum,
    Average,
}

impl Kind {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "count" | "count_rows" => Self::Count,
            "min" => Self::Min,
            "max" => Self::Max,
            "sum" => Self::Sum,
            "avg" => Self::Average,
            _ => return None,
        })
    }

    fn takes(self, data_type: &DataType) -> bool {
        !matches!(self, Self::Sum | Self::Average) || rank(data_type).is_some()
    }
}

#[derive(Clone)]
pub(crate) struct Aggregate {
    kind: Kind,
    pub argument: Term,
    data_type: DataType,
}

/// One aggregate's state within one group.
#[derive(Default, Clone)]
pub(crate) struct Total {
    count: i64,
    chosen: Option<Vec<u8>>,
    whole: i128,
    /// A compensated sum, its error so far, and the plain sum, which alone survives infinities.
    floating: [f64; 3],
    /// The sum, or for an average of decimals the average so far.
    exact: BigDecimal,
}

impl Total {
    /// The length of the value that it has chosen so far.
    pub fn bytes(&self) -> usize {
        self.chosen.as_ref().map_or(0, Vec::len)
    }
}

impl Scope<'_> {
    pub(super) fn aggregate(
        &mut self,
        name: &str,
        arguments: &[Expression],
    ) -> Result<Option<(Term, DataType)>> {
        let Some(kind) = Kind::named(name) else { return Ok(None) };
        let mut aggregates = self
            .aggregates
            .take()
            .ok_or_else(|| invalid!("the aggregate {name} cannot be used here"))?;
        let (argument, data_type) = match arguments {
            [] if kind == Kind::Count => (Term::Constant(Some(vec![1])), DataType::Tinyint),
            [argument] => self.typed(argument, None)?,
            _ => return Err(invalid!("{name} takes one argument")),
        };
        require!(kind.takes(&data_type), "{name} takes numbers, not {data_type}");
        let result = if kind == Kind::Count { DataType::Bigint } else { data_type.clone() };
        aggregates.push(Aggregate { kind, argument, data_type });
        let term = Term::Total(aggregates.len() - 1);
        self.aggregates = Some(aggregates);
        Ok(Some((term, result)))
    }
}

impl Aggregate {
    pub fn first(argument: Term) -> Self {
        Self { kind: Kind::First, argument, data_type: DataType::Blob }
    }

    /// One that is fed a collection's elements, and not rows.
    pub(super) fn of_elements(name: &str, data_type: &DataType) -> Result<Self> {
        let kind = Kind::named(name).filter(|it| it.takes(data_type));
        let kind = kind.ok_or_else(|| invalid!("there is no collection_{name} of {data_type}"))?;
        Ok(Self { kind, argument: Term::Constant(None), data_type: data_type.clone() })
    }

    pub fn add(&self, total: &mut Total, value: Option<&[u8]>) -> Result<()> {
        if self.kind == Kind::First && total.count == 0 {
            (total.count, total.chosen) = (1, value.map(Vec::from));
        }
        let Some(value) = value.filter(|_| self.kind != Kind::First) else { return Ok(()) };
        total.count += 1;
        match self.kind {
            Kind::First | Kind::Count => {}
            Kind::Min | Kind::Max => {
                let order =
                    total.chosen.as_ref().map(|chosen| self.data_type.compare(value, chosen));
                if order
                    .is_none_or(|it| if self.kind == Kind::Min { it.is_lt() } else { it.is_gt() })
                {
                    value.clone_into(total.chosen.get_or_insert_default());
                }
            }
            Kind::Sum | Kind::Average => match Number::read(&self.data_type, value) {
                Number::Integer(it) => total.whole += i128::from(it),
                Number::Floating(it) => {
                    let [sum, error, plain] = total.floating;
                    let corrected = it - error;
                    total.floating =
                        [sum + corrected, (sum + corrected - sum) - corrected, plain + it];
                }
                number if self.kind == Kind::Average && self.data_type == DataType::Decimal => {
                    let difference = decimal_sum(&number.exact()?, &-total.exact.clone());
                    let scale = difference.fractional_digit_count();
                    let step =
                        (difference / total.count).with_scale_round(scale, RoundingMode::HalfEven);
                    total.exact = decimal_sum(&total.exact, &step);
                }
                number => total.exact = decimal_sum(&total.exact, &number.exact()?),
            },
        }
        Ok(())
    }

    pub fn finish(&self, total: Total) -> Result<Option<Vec<u8>>> {
        let divisor = match self.kind {
            Kind::First | Kind::Min | Kind::Max => return Ok(total.chosen),
            Kind::Count => return Ok(Some(total.count.to_be_bytes().into())),
            Kind::Sum => 1,
            Kind::Average => total.count.max(1),
        };
        let number = match self.data_type {
            DataType::Float | DataType::Double => {
                let [sum, error, plain] = total.floating;
                let sum =
                    if (sum + error).is_nan() && plain.is_infinite() { plain } else { sum + error };
                Number::Floating(sum / divisor as f64)
            }
            DataType::Decimal => Number::Exact(total.exact),
            DataType::Varint => Number::Exact(
                (total.exact.with_scale(0).into_bigint_and_scale().0 / divisor).into(),
            ),
            _ => Number::Integer((total.whole / i128::from(divisor)) as i64),
        };
        number.write(&self.data_type).map(Some)
    }
}
