/** What the reconcilers of Topics and of ConsumerGroups share: rival claims, deletions and statuses. */
@NullMarked
package io.millrace.operator.resources;

import org.jspecify.annotations.NullMarked;
