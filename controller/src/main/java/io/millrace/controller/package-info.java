/** The cluster's state machine: it decides, commits the records, and only then applies and publishes them. */
@NullMarked
package io.millrace.controller;

import org.jspecify.annotations.NullMarked;
