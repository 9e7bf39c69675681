//! WRITETIME, MAXWRITETIME and TTL, of a column or of a part of one.

use tidewell_protocol::value::{elements, fields, integer};
use tidewell_protocol::wire::Put;
use tidewell_protocol::{DataType, Result, invalid, require};
use tidewell_storage::Plane;

use super::{Scope, Term};
use crate::syntax::ast::Expression;

/// The items of a list of times, in which an element without a TTL has null.
fn times(list: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    fields(list.get(4..).unwrap_or_default())
}

fn nth(list: Term, at: usize) -> Term {
    Term::strict(vec![list], move |it| Ok(times(it[0]).nth(at).flatten().map(Vec::from)))
}

/// Of the times of a set's or map's elements, those of the elements in a range of it.
fn of_range(all_times: Term, whole: Term, range: Term, stride: usize) -> Term {
    Term::strict(vec![all_times, whole, range], move |it| {
        let (first, count) = (elements(it[2]).next(), elements(it[2]).count() / stride);
        let before = elements(it[1]).step_by(stride).take_while(|key| Some(*key) != first).count();
        let mut list = Vec::new();
        list.put_int(count as i32);
        times(it[0]).skip(before).take(count).for_each(|time| list.put_bytes(time));
        Ok(Some(list))
    })
}

impl Scope<'_> {
    pub(super) fn life(&mut self, function: &str, target: &Expression) -> Result<(Term, DataType)> {
        let whole = match target {
            Expression::Field(it, _) | Expression::Element(it, _) | Expression::Range(it, ..) => it,
            _ => target,
        };
        let Expression::Column(name) = whole else {
            return Err(invalid!("{function} takes a column, or one of its elements or fields"));
        };
        let (table, (part, _)) = (self.table, self.typed(target, None)?);
        let at = table.position(name)?;
        let column = &table.columns[at];
        require!(!column.is_key(), "the PRIMARY KEY column {name} has no {function}");
        require!(
            function == "ttl" || table.options.keeps_write_times(),
            "{} has write_times = false",
            table.name
        );
        let (all, data_type) = match function {
            "ttl" => (Term::Life(at, Plane::Expiry), DataType::Int),
            _ => (Term::Life(at, Plane::Stamp), DataType::Bigint),
        };
        let stride = column.data_type.parts().len();
        let list = match (target, &column.data_type) {
            (Expression::Column(_), _) if !column.multi_cell => return Ok((all, data_type)),
            _ if !column.multi_cell => {
                return Ok((Term::strict(vec![all, part], |it| Ok(Some(it[0].into()))), data_type));
            }
            (Expression::Field(_, field), DataType::User(user)) => {
                let at = user.fields.iter().take_while(|it| it.0 != *field).count();
                return Ok((nth(all, at), data_type));
            }
            (Expression::Element(whole, key), _) => {
                let range = Expression::Range(whole.clone(), Some(key.clone()), Some(key.clone()));
                let range = self.typed(&range, None)?.0;
                return Ok((nth(of_range(all, Term::Column(at), range, stride), 0), data_type));
            }
            (Expression::Range(..), _) => of_range(all, Term::Column(at), part, stride),
            _ => all,
        };
        if function != "maxwritetime" {
            return Ok((list, DataType::List(data_type.into())));
        }
        let latest = |it: &[&[u8]]| {
            Ok(times(it[0]).flatten().max_by_key(|time| integer(time)).map(Vec::from))
        };
        Ok((Term::strict(vec![list], latest), data_type))
    }
}
