"""Uses the engine through the Python driver and prints what it read as JSON. Argument: the CQL port."""

import json
import sys
from collections import namedtuple

from cassandra.cluster import Cluster

Place = namedtuple("Place", "hall bay")

with Cluster(["127.0.0.1"], port=int(sys.argv[1])) as cluster:
    session = cluster.connect()
    session.execute(
        "CREATE KEYSPACE py WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 3}"
    )
    session.set_keyspace("py")
    session.execute("CREATE TYPE place (hall text, bay int)")
    session.execute(
        "CREATE TABLE reading (sensor text, n int, place frozen<place>, tags map<text, int>,"
        " PRIMARY KEY (sensor, n)) WITH CLUSTERING ORDER BY (n DESC)"
    )
    cluster.register_user_type("py", "place", Place)

    insert = session.prepare("INSERT INTO reading (sensor, n, place, tags) VALUES (?, ?, ?, ?)")
    for n in range(5):
        session.execute(insert, ("heat", n, Place("north", n), {"n": n}))

    # This makes the prepared statement stale, so the driver has to prepare it again.
    session.execute("ALTER TABLE reading ADD note text")
    session.execute(insert, ("door", 0, None, None))

    select = session.prepare("SELECT * FROM reading WHERE sensor = :sensor").bind({"sensor": "heat"})
    select.fetch_size = 2
    result = session.execute(select)
    first_page = len(result.current_rows)
    keyspace = cluster.metadata.keyspaces["py"]
    table = keyspace.tables["reading"]
    report = {
        "first_page": first_page,
        "rows": [[row.n, row.place._asdict(), dict(row.tags)] for row in result],
        "sensors": sorted(row.sensor for row in session.execute("SELECT DISTINCT sensor FROM reading")),
        "replicas": [host.datacenter for host in cluster.metadata.get_replicas("py", select.routing_key)],
        "columns": {name: column.cql_type for name, column in table.columns.items()},
        "descending": [column.name for column in table.clustering_key if column.is_reversed],
        "type": keyspace.user_types["place"].as_cql_query(),
    }
    # The driver's own rendering of the table must be one that the engine takes.
    session.execute(table.as_cql_query().replace("py.reading", "py.twin"))
    report["tables"] = sorted(cluster.metadata.keyspaces["py"].tables)
    print(json.dumps(report))
