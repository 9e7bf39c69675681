//! Relations that are checked against each row.

use tidewell_protocol::value::{elements, entries};
use tidewell_protocol::{DataType, Result, invalid};

use crate::schema::TableDef;
use crate::select::Row;
use crate::syntax::ast::{Expression, Operator, Relation};
use crate::term::{Bindings, Scope, Term};

#[derive(Clone)]
pub(crate) struct Filter {
    pub column: usize,
    /// For `map[key] = value`.
    key: Option<Term>,
    operator: Operator,
    operand: Term,
}

pub(crate) struct BoundFilter {
    pub column: usize,
    key: Option<Vec<u8>>,
    operator: Operator,
    operand: Vec<u8>,
}

impl Filter {
    pub(super) fn on_column(column: usize, operator: Operator, operand: Term) -> Self {
        Self { column, key: None, operator, operand }
    }

    pub(super) fn on_entry(
        scope: &mut Scope<'_>,
        Relation { left, operator, right }: &Relation,
    ) -> Result<Self> {
        if let Expression::Element(map, key) = left
            && let Expression::Column(name) = &**map
            && let column = scope.table.position(name)?
            && let DataType::Map(key_type, value_type) = &scope.table.columns[column].data_type
            && scope.table.columns[column].multi_cell
            && *operator == Operator::Equal
        {
            let key = Some(scope.term(key, key_type, &format!("key({name})"))?);
            let operand = scope.term(right, value_type, &format!("value({name})"))?;
            return Ok(Self { column, key, operator: *operator, operand });
        }
        Err(invalid!(
            "of a column's parts, WHERE takes only map[key] = value, on a map that is not frozen"
        ))
    }

    pub fn bind(&self, table: &TableDef, bindings: &Bindings<'_>) -> Result<BoundFilter> {
        let value = |term: &Term| {
            let value = term.required(bindings, &table.columns[self.column].name)?;
            bindings.count(value.len()).map(|()| value.to_vec())
        };
        let key = self.key.as_ref().map(value).transpose()?;
        Ok(BoundFilter {
            column: self.column,
            key,
            operator: self.operator,
            operand: value(&self.operand)?,
        })
    }
}

impl Operator {
    /// The name and type of what a value of this type is compared with.
    pub(crate) fn operand(self, name: &str, data_type: &DataType) -> Result<(String, DataType)> {
        match (self, data_type) {
            (
                Self::Contains,
                DataType::List(item) | DataType::Set(item) | DataType::Map(_, item),
            ) => Ok((format!("value({name})"), DataType::clone(item))),
            (Self::ContainsKey, DataType::Map(key, _)) => {
                Ok((format!("key({name})"), DataType::clone(key)))
            }
            (Self::Contains | Self::ContainsKey, _) => Err(invalid!(
                "CONTAINS needs a collection and CONTAINS KEY a map, but {name} is {data_type}"
            )),
            (Self::Equal | Self::NotEqual | Self::In, _) => Ok((name.into(), data_type.clone())),
            _ if data_type.contains(&|it| *it == DataType::Duration) => {
                Err(invalid!("{name} holds durations, which have no order"))
            }
            _ => Ok((name.into(), data_type.clone())),
        }
    }

    /// Whether a value stands in this relation to an operand. Neither is null.
    pub(crate) fn holds(self, data_type: &DataType, value: &[u8], operand: &[u8]) -> bool {
        let order = || data_type.compare(value, operand);
        match (self, data_type) {
            (Self::Equal, _) => order().is_eq(),
            (Self::NotEqual, _) => order().is_ne(),
            (Self::Less, _) => order().is_lt(),
            (Self::LessOrEqual, _) => order().is_le(),
            (Self::Greater, _) => order().is_gt(),
            (Self::GreaterOrEqual, _) => order().is_ge(),
            (Self::In, _) => {
                elements(operand).any(|option| data_type.compare(value, option).is_eq())
            }
            (Self::Contains, DataType::List(item) | DataType::Set(item)) => {
                elements(value).any(|it| item.compare(it, operand).is_eq())
            }
            (Self::Contains, DataType::Map(_, item)) => {
                entries(value).any(|it| item.compare(it.1, operand).is_eq())
            }
            (Self::ContainsKey, DataType::Map(key, _)) => {
                entries(value).any(|it| key.compare(it.0, operand).is_eq())
            }
            (Self::Contains | Self::ContainsKey, _) => false,
        }
    }
}

impl BoundFilter {
    pub fn accepts(&self, row: &Row<'_>) -> bool {
        let Some(value) = row.value(self.column) else { return false };
        match (&self.key, &row.table.columns[self.column].data_type) {
            (Some(key), DataType::Map(key_type, value_type)) => entries(&value).any(|it| {
                key_type.compare(it.0, key).is_eq()
                    && value_type.compare(it.1, &self.operand).is_eq()
            }),
            (_, data_type) => self.operator.holds(data_type, &value, &self.operand),
        }
    }
}
