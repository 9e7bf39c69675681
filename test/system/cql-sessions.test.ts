/** Cassandra passes the session tests that the engine is held to. */
import { openCassandra } from '../cql/server.ts';
import { testSessions } from '../cql/sessions.ts';

testSessions(openCassandra);
