/** Reads Topic resources from YAML and JSON, and holds the table of a topic's settings. */
@NullMarked
package io.millrace.cli.manifest;

import org.jspecify.annotations.NullMarked;
