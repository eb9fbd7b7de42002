package io.millrace.broker.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.base.DamagedFileException;
import io.millrace.base.Disk;
import io.millrace.base.NewerFormatException;
import io.millrace.base.WholeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/**
 * Whose volume this is. It is stored as text, for whoever has to tell volumes apart by hand.
 *
 * @param clusterId empty until the broker has first registered
 */
public record VolumeIdentity(String clusterId, int brokerId, String volumeId) {
    public static final String FILE_NAME = "identity";
    /** The version of the volume's layout, and of the files in it that do not carry their own. */
    public static final int FORMAT = 1;

    public static VolumeIdentity read(Disk disk, Path volume) throws IOException {
        Path file = volume.resolve(FILE_NAME);
        Map<String, String> fields = new HashMap<>();
        new String(WholeFiles.read(disk, file), UTF_8)
                .replace("\uFEFF", "")
                .lines()
                .forEach(line -> {
                    String[] parts = line.split("=", 2);
                    fields.put(parts[0].strip(), parts.length == 2 ? parts[1].strip() : "");
                });
        try {
            long format = Long.parseLong(fields.getOrDefault("format", ""));
            if (format > FORMAT) {
                throw new NewerFormatException(file, format, FORMAT);
            }
            String cluster = fields.get("cluster");
            String volumeId = fields.get("volume");
            if (cluster == null || volumeId == null) {
                throw new DamagedFileException(file, "it lacks a cluster or volume line");
            }
            return new VolumeIdentity(cluster, Integer.parseInt(fields.getOrDefault("broker", "")), volumeId);
        } catch (NumberFormatException _) {
            throw new DamagedFileException(file, "its format or broker line is not a number");
        }
    }

    void write(Disk disk, Path volume) throws IOException {
        String text =
                "format=" + FORMAT + "\ncluster=" + clusterId + "\nbroker=" + brokerId + "\nvolume=" + volumeId + "\n";
        WholeFiles.replace(disk, volume.resolve(FILE_NAME), UTF_8.encode(text));
    }
}
