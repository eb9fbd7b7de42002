package io.millrace.broker.routing;

/** All that a door may call. */
public record Core(Writes writes, Reads reads, Administration administration, Descriptions descriptions) {}
