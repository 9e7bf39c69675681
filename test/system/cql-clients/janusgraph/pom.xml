<!-- Only names the jars that Graph.java runs with. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tidewell</groupId>
  <artifactId>janusgraph-check</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.janusgraph</groupId>
      <artifactId>janusgraph-cql</artifactId>
      <version>1.1.0</version>
    </dependency>
  </dependencies>
</project>
