/** The object store on S3, through the AWS SDK. */
@NullMarked
package io.millrace.broker.s3;

import org.jspecify.annotations.NullMarked;
