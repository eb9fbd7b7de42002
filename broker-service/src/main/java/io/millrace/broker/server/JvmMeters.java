package io.millrace.broker.server;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.binder.jvm.ClassLoaderMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmGcMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmHeapPressureMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.quarkus.micrometer.runtime.binder.JVMInfoBinder;
import io.vertx.ext.web.Router;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.util.List;

/** The JVM's own metrics, from the first scrape on. Quarkus would load JMX for them during the start. */
@Singleton
final class JvmMeters {
    private final MeterRegistry registry;
    private boolean isBound;

    JvmMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    void awaitScrape(@Observes Router router) {
        router.route("/q/metrics*").order(Integer.MIN_VALUE).blockingHandler(request -> {
            bindOnce();
            request.next();
        });
    }

    private synchronized void bindOnce() {
        if (!isBound) {
            isBound = true;
            List<MeterBinder> binders = List.of(
                    new ClassLoaderMetrics(),
                    new JvmHeapPressureMetrics(),
                    new JvmMemoryMetrics(),
                    new JvmThreadMetrics(),
                    new JVMInfoBinder(),
                    new JvmGcMetrics(),
                    new UptimeMetrics(),
                    new ProcessorMetrics(),
                    new FileDescriptorMetrics());
            binders.forEach(binder -> binder.bindTo(registry));
        }
    }
}
