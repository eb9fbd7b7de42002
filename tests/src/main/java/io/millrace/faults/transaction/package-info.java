/** The workload that moves amounts between accounts in transactions, and its checks. */
@NullMarked
package io.millrace.faults.transaction;

import org.jspecify.annotations.NullMarked;
