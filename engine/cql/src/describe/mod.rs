//! DESCRIBE, with the columns and the text that Cassandra gives. What it says of a keyspace can be
//! run, in order, to make that keyspace again.

mod element;
mod statement_text;

use std::net::SocketAddr;

use element::Element;
use tidewell_protocol::request::Parameters;
use tidewell_protocol::response::{ColumnSpec, Page};
use tidewell_protocol::value::{collection, map};
use tidewell_protocol::wire::Put;
use tidewell_protocol::{DataType, Error, Result, invalid, require};

use crate::schema::Schema;
use crate::syntax::ast::{Describe, Name};
use crate::syntax::quote_name;

/// What the one node of the cluster says about itself.
pub struct Node<'a> {
    /// The name of the cluster.
    pub cluster: &'a str,
    /// Its data centre.
    pub datacenter: &'a str,
    /// Where the client reaches it.
    pub address: SocketAddr,
    /// Its one token, which gives it the whole ring.
    pub token: &'a str,
}

/// A DESCRIBE statement. Its names are looked up each time it runs, so it never goes stale.
pub struct Description {
    pub(crate) subject: Describe,
    /// The session's.
    pub(crate) keyspace: Option<String>,
}

impl Description {
    /// The page of its answer that `parameters` ask for.
    pub fn page(&self, schema: &Schema, node: &Node, parameters: &Parameters) -> Result<Page> {
        if self.subject == Describe::Cluster {
            return Ok(self.cluster(node));
        }
        let elements = self.elements(schema)?;
        let start = parameters.paging_state.map_or(Ok(0), |state| offset(state, schema))?;
        let shown = elements.iter().skip(start).take(parameters.page_size.unwrap_or(usize::MAX));

        let has_statements = !matches!(self.subject, Describe::List(_));
        let names = ["keyspace_name", "type", "name", "create_statement"];
        let names = &names[..3 + usize::from(has_statements)];
        let mut page = empty_page(names.iter().map(|name| (*name, DataType::Text)));
        for element in shown {
            let (kind, name) = element.kind_and_name();
            let statement = has_statements.then(|| element.statement(node.datacenter));
            let cells = [quote_name(element.keyspace_name), kind.into(), quote_name(name)];
            for cell in cells.into_iter().chain(statement) {
                page.cells.put_bytes(Some(cell.as_bytes()));
            }
            page.count += 1;
        }
        let end = start + page.count;
        page.paging_state = (end < elements.len())
            .then(|| [&schema.version.as_bytes()[..], &(end as u32).to_be_bytes()].concat());
        Ok(page)
    }

    fn cluster(&self, node: &Node) -> Page {
        let mut row = vec![
            ("cluster", DataType::Text, node.cluster.into()),
            ("partitioner", DataType::Text, "Murmur3Partitioner".into()),
            ("snitch", DataType::Text, "SimpleSnitch".into()),
        ];
        if self.keyspace.is_some() {
            let owners = DataType::List(DataType::Text.into());
            row.push((
                "range_ownership",
                DataType::Map(DataType::Text.into(), owners.into()),
                map([(node.token, collection([format!("/{}", node.address)]))]),
            ));
        }
        let mut page = empty_page(row.iter().map(|(name, kind, _)| (*name, kind.clone())));
        row.iter().for_each(|(.., value)| page.cells.put_bytes(Some(value)));
        Page { count: 1, ..page }
    }

    fn elements<'a>(&self, schema: &'a Schema) -> Result<Vec<Element<'a>>> {
        let current = self.keyspace.as_deref();
        let all = Element::keyspaces(schema);
        let keyspace = |name: &str| {
            let found = schema.keyspaces.get_key_value(name);
            found.map(Element::keyspace).ok_or_else(|| invalid!("keyspace {name} does not exist"))
        };
        Ok(match &self.subject {
            Describe::Cluster => Vec::new(),
            Describe::Schema { full } => all
                .filter(|it| *full || !it.keyspace.is_system)
                .flat_map(Element::with_contents)
                .collect(),
            Describe::List("keyspaces") => all.collect(),
            Describe::List(what) => {
                let scope = match current {
                    Some(name) => vec![keyspace(name)?],
                    None => all.collect(),
                };
                match *what {
                    "tables" => scope.into_iter().flat_map(Element::tables).collect(),
                    "types" => scope.into_iter().flat_map(Element::types).collect(),
                    _ => Vec::new(),
                }
            }
            Describe::Keyspace { name, only } => {
                let name = name.as_deref().or(current);
                let found = keyspace(name.ok_or_else(|| invalid!("name a keyspace, or USE one"))?)?;
                if *only { vec![found] } else { found.with_contents() }
            }
            Describe::Any(Name { keyspace: None, name })
                if current.is_none() || schema.keyspaces.contains_key(name) =>
            {
                keyspace(name)?.with_contents()
            }
            Describe::Table(name) | Describe::Any(name) => {
                let table = schema.table(name, current)?;
                vec![keyspace(&table.keyspace)?.table(table)]
            }
            Describe::Type(name) => {
                let owner = name.keyspace_or(current)?;
                let found = keyspace(owner)?.types().find(|it| it.kind_and_name().1 == name.name);
                vec![found.ok_or_else(|| invalid!("type {owner}.{} does not exist", name.name))?]
            }
        })
    }
}

/// A paging state is the schema's version and a count of rows, which holds for that version only.
fn offset(state: &[u8], schema: &Schema) -> Result<usize> {
    let Some((version, &[a, b, c, d])) = state.split_first_chunk::<16>() else {
        return Err(Error::Protocol("the paging state is not one that DESCRIBE gave".into()));
    };
    require!(
        version == schema.version.as_bytes(),
        "the schema has changed since the last page; run DESCRIBE again"
    );
    Ok(u32::from_be_bytes([a, b, c, d]) as usize)
}

fn empty_page(columns: impl Iterator<Item = (&'static str, DataType)>) -> Page {
    let columns = columns.map(|(name, data_type)| ColumnSpec {
        keyspace: "system".into(),
        table: "describe".into(),
        name: name.into(),
        data_type,
    });
    Page {
        columns: columns.collect(),
        skip_metadata: false,
        paging_state: None,
        count: 0,
        cells: Vec::new(),
    }
}
