// Writes a graph of machines and sensors, opens it afresh and traverses it. Argument: the CQL port.

import static org.apache.tinkerpop.gremlin.process.traversal.P.gt;

import org.apache.tinkerpop.gremlin.structure.Vertex;
import org.janusgraph.core.JanusGraph;
import org.janusgraph.core.JanusGraphFactory;

public class Graph {
  static JanusGraph open(String port) {
    return JanusGraphFactory.build()
        .set("storage.backend", "cql")
        .set("storage.hostname", "127.0.0.1")
        .set("storage.port", port)
        .open();
  }

  static void write(JanusGraph graph) {
    var schema = graph.openManagement();
    var name = schema.makePropertyKey("name").dataType(String.class).make();
    schema.buildIndex("byName", Vertex.class).addKey(name).unique().buildCompositeIndex();
    schema.commit();

    var g = graph.traversal();
    g.addV("machine").property("name", "press").as("press")
        .addV("machine").property("name", "oven").as("oven")
        .addE("feeds").from("press").to("oven")
        .addV("sensor").property("name", "force").property("limit", 900).addE("on").to("press")
        .addV("sensor").property("name", "heat").property("limit", 250).addE("on").to("oven")
        .addV("sensor").property("name", "door").property("limit", 1).addE("on").to("oven")
        .addV("sensor").property("name", "smoke").property("limit", 5).addE("on").to("oven")
        .iterate();
    g.tx().commit();
    g.V().has("name", "smoke").drop().iterate();
    g.tx().commit();
  }

  public static void main(String[] args) {
    try (var graph = open(args[0])) {
      write(graph);
    }
    try (var graph = open(args[0])) {
      var g = graph.traversal();
      var downstream = g.V().has("name", "press").out("feeds").in("on").values("name");
      System.out.println("downstream " + downstream.order().toList());
      // No index has the limit, so this one scans the whole table.
      var high = g.V().has("limit", gt(100)).out("on").values("name");
      System.out.println("high limits " + high.order().toList());
      System.out.println("vertices " + g.V().count().next());
    }
  }
}
