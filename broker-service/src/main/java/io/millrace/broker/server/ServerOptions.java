package io.millrace.broker.server;

import io.millrace.api.Sizes;
import io.millrace.api.Text;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The flags of {@code millrace server}. The command line lists them too, so this class needs nothing of Quarkus. */
@Command(
        name = "server",
        description = "Run a whole cluster in one process: a broker and the controller.",
        sortOptions = false,
        footer = "%nEach flag is also a variable: --grpc-port is MILLRACE_GRPC_PORT. A flag wins over its variable.")
public final class ServerOptions {
    @Option(
            names = "--host",
            paramLabel = "HOST",
            defaultValue = "${env:MILLRACE_HOST:-127.0.0.1}",
            description = "The address that every port binds to. Default: 127.0.0.1.")
    String host = "";

    @Option(
            names = "--data",
            paramLabel = "DIR",
            defaultValue = "${env:MILLRACE_DATA:-millrace-data}",
            description = "The data directory, which is created if need be. Default: ./millrace-data.")
    Path data = Path.of("");

    @Option(
            names = "--id",
            paramLabel = "N",
            defaultValue = "${env:MILLRACE_ID:-0}",
            converter = BrokerId.class,
            description = "This broker's id. Default: 0.")
    int id;

    @Option(
            names = "--rack",
            paramLabel = "R",
            defaultValue = "${env:MILLRACE_RACK:-}",
            converter = Rack.class,
            description = "This broker's rack or zone. Default: none.")
    String rack = "";

    @Option(
            names = "--grpc-port",
            paramLabel = "PORT",
            defaultValue = "${env:MILLRACE_GRPC_PORT:-7070}",
            converter = Port.class,
            description = "The port for clients. Default: 7070.")
    int grpcPort;

    @Option(
            names = "--peer-port",
            paramLabel = "PORT",
            defaultValue = "${env:MILLRACE_PEER_PORT:-7071}",
            converter = Port.class,
            description = "The port for peers and the controller. Default: 7071.")
    int peerPort;

    @Option(
            names = "--http-port",
            paramLabel = "PORT",
            defaultValue = "${env:MILLRACE_HTTP_PORT:-8080}",
            converter = Port.class,
            description = "The port for health and metrics. Default: 8080.")
    int httpPort;

    @Option(
            names = "--disk-reserve",
            paramLabel = "SIZE",
            defaultValue = "${env:MILLRACE_DISK_RESERVE}",
            converter = Size.class,
            description = "Free space below which writes are refused. Default: 5%% of the disk, at most 256Mi.")
    @Nullable
    Long diskReserve;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    boolean help;

    private static int between(String text, int least, int most) {
        try {
            int value = Integer.parseInt(text);
            if (value >= least && value <= most) {
                return value;
            }
        } catch (NumberFormatException _) {
            // The same message serves.
        }
        throw new TypeConversionException(Text.quote(text) + " is not a number from " + least + " to " + most);
    }

    static final class Port implements ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return between(text, 1, 65_535);
        }
    }

    static final class BrokerId implements ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return between(text, 0, Integer.MAX_VALUE);
        }
    }

    static final class Rack implements ITypeConverter<String> {
        @Override
        public String convert(String text) {
            if (text.length() > 253 || !Text.escape(text).equals(text)) {
                throw new TypeConversionException(
                        Text.quote(text) + " is not printable text of at most 253 characters");
            }
            return text;
        }
    }

    static final class Size implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            try {
                return Sizes.parse(text);
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(e.getMessage());
            }
        }
    }
}
