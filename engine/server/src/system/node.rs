//! What the node says about itself.

use std::net::{IpAddr, SocketAddr};

use tidewell_cql::schema::Schema;
use tidewell_cql::{Node, PACKED_VERSION};
use tidewell_protocol::value::collection;
use uuid::Uuid;

use super::Row;
use crate::engine::Engine;

pub(crate) const CQL_VERSION: &str = "3.4.7";
/// The Cassandra release whose CQL and system tables drivers should expect.
const RELEASE_VERSION: &str = "5.0.0";

/// The node, as a client that reached it at `address` sees it.
pub(crate) fn node(engine: &Engine, address: SocketAddr) -> Node<'_> {
    let address = SocketAddr::new(address.ip().to_canonical(), address.port());
    Node { cluster: "Tidewell", datacenter: &engine.identity.datacenter, address, token: "0" }
}

pub(super) fn local(engine: &Engine, address: SocketAddr, schema: &Schema) -> Row {
    let Node { cluster, datacenter, address, token } = node(engine, address);
    let ip: Vec<u8> = match address.ip() {
        IpAddr::V4(ip) => ip.octets().into(),
        IpAddr::V6(ip) => ip.octets().into(),
    };
    let port: Vec<u8> = i32::from(address.port()).to_be_bytes().into();
    let host_id =
        Uuid::new_v3(&Uuid::NAMESPACE_URL, engine.identity.address.to_string().as_bytes());
    vec![
        ("key", "local".into()),
        ("bootstrapped", "COMPLETED".into()),
        ("broadcast_address", ip.clone()),
        ("broadcast_port", port.clone()),
        ("cluster_name", cluster.into()),
        ("cql_version", CQL_VERSION.into()),
        ("data_center", datacenter.into()),
        ("host_id", host_id.into()),
        ("listen_address", ip.clone()),
        ("listen_port", port.clone()),
        ("native_protocol_version", "4".into()),
        ("packed_versions", collection([i32::from(PACKED_VERSION).to_be_bytes()])),
        ("partitioner", "org.apache.cassandra.dht.Murmur3Partitioner".into()),
        ("rack", "rack1".into()),
        ("release_version", RELEASE_VERSION.into()),
        ("rpc_address", ip),
        ("rpc_port", port),
        ("schema_version", schema.version.into()),
        ("tokens", collection([token])),
    ]
}

pub(super) fn storage(engine: &Engine) -> Vec<Row> {
    let stats = engine.storage.stats();
    let figures = [
        ("memtable_bytes", stats.memtable_bytes),
        ("sstables", stats.sstables),
        ("sstable_bytes", stats.sstable_bytes),
        ("flushes", stats.flushes),
        ("compactions", stats.compactions),
        ("expired_sstables", stats.expired_sstables),
        ("evictions", stats.evictions),
        ("disk_bytes", stats.disk_bytes),
        ("free_bytes", stats.free_bytes),
        ("retention_clock_ms", stats.retention_clock_ms),
        ("commits", stats.commits),
        ("writes", stats.writes),
        ("log_bytes", stats.log_bytes),
        ("cache_hits", stats.cache_hits),
        ("cache_misses", stats.cache_misses),
        ("cache_bytes", stats.cache_bytes),
    ];
    figures
        .map(|(name, value)| vec![("name", name.into()), ("value", value.to_be_bytes().into())])
        .into()
}
