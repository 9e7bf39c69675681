//! The options of keyspaces. Replication is checked and shown, and one node holds all whatever it says.

use tidewell_protocol::{Error, Result};

use super::Keyspace;
use super::option_values::{Map, entries, parsed, qualify, wrong};
use crate::syntax::ast::Options;

const FACTOR: &str = "replication_factor";

impl Keyspace {
    /// Its replication as Cassandra would show it, from which drivers work out the replicas: a
    /// factor for no data centre in particular is the factor of the only one, and is 1 by default.
    pub fn replication_in(&self, datacenter: &str) -> Map {
        let mut map = self.replication.clone();
        let is_class = |name| self.replication.get("class").is_some_and(|it| it.ends_with(name));
        if is_class("SimpleStrategy") {
            map.entry(FACTOR.into()).or_insert_with(|| "1".into());
        } else if is_class("NetworkTopologyStrategy")
            && let Some(factor) = map.remove(FACTOR).or((map.len() == 1).then(|| "1".into()))
        {
            map.entry(datacenter.into()).or_insert(factor);
        }
        map
    }

    pub(super) fn set_options(&mut self, given: &Options) -> Result<()> {
        for (name, value) in given {
            match name.as_str() {
                "replication" => self.replication = replication(entries(name, value)?)?,
                "durable_writes" => self.durable_writes = parsed(name, value, "true or false")?,
                "colocated" => self.colocated = parsed(name, value, "true or false")?,
                _ => return Err(Error::Syntax(format!("there is no keyspace option {name}"))),
            }
        }
        if self.replication.is_empty() {
            return Err(Error::Invalid("a keyspace needs the option replication".into()));
        }
        Ok(())
    }
}

fn replication(mut map: Map) -> Result<Map> {
    let class = qualify(
        &mut map,
        "org.apache.cassandra.locator.",
        &["SimpleStrategy", "NetworkTopologyStrategy"],
    )?;
    for (key, factor) in map.iter().filter(|(key, _)| *key != "class") {
        if class == "SimpleStrategy" && key != FACTOR {
            return wrong(format!("SimpleStrategy has no option {key}"));
        }
        if factor.parse::<u16>().is_err() {
            return wrong(format!("the replication factor {factor} is not a whole number"));
        }
    }
    Ok(map)
}
