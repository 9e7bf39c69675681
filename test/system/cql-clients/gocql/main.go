// Uses the engine through gocql and prints what it read as JSON. Argument: the CQL port.
package main

import (
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/gocql/gocql"
)

type place struct {
	Hall string `cql:"hall"`
	Bay  int    `cql:"bay"`
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func main() {
	cluster := gocql.NewCluster("127.0.0.1:" + os.Args[1])
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	session, err := cluster.CreateSession()
	check(err)
	defer session.Close()
	for _, statement := range []string{
		`CREATE KEYSPACE go WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}`,
		`CREATE TYPE go.place (hall text, bay int)`,
		`CREATE TABLE go.sensor (name text PRIMARY KEY, place place, tags set<text>)`,
		`CREATE TABLE go.reading (name text, ts timestamp, value double, PRIMARY KEY (name, ts))`,
	} {
		check(session.Query(statement).Exec())
	}

	var applied [2]bool
	for i := range applied {
		applied[i], err = session.Query(`INSERT INTO go.sensor (name, place, tags) VALUES (?, ?, ?) IF NOT EXISTS`,
			"heat", place{"north", 7 + i}, []string{"oven", "hot"}).MapScanCAS(map[string]any{})
		check(err)
	}
	var at place
	var tags []string
	check(session.Query(`SELECT place, tags FROM go.sensor WHERE name = ?`, "heat").Scan(&at, &tags))

	batch := session.NewBatch(gocql.UnloggedBatch)
	for i := 0; i < 5; i++ {
		batch.Query(`INSERT INTO go.reading (name, ts, value) VALUES (?, ?, ?)`, "heat", time.Unix(int64(i), 0), float64(i)/2)
	}
	check(session.ExecuteBatch(batch))
	rows, err := session.Query(`SELECT value FROM go.reading WHERE name = ?`, "heat").PageSize(2).Iter().SliceMap()
	check(err)

	keyspace, err := session.KeyspaceMetadata("go")
	check(err)
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{
		"applied": applied, "place": at, "tags": tags, "rows": rows,
		"clustering": keyspace.Tables["reading"].ClusteringColumns[0].Name,
		"fields":     keyspace.UserTypes["place"].FieldNames,
	}))
}
