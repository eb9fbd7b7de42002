package io.millrace.cli.manifest;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.cli.console.CommandFailure;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;

/**
 * A node that knows its file and path, so that whatever is wrong with it can be named. Types are as strict as in
 * Kubernetes, so a file that works here works there.
 *
 * @param path from the resource's root, such as {@code spec.retention.time}; empty for the root
 */
record YamlValue(String file, String path, Node node) {
    private static final int MAX_SHOWN_NAME = 80;

    Location location() {
        return Location.of(file, node.getStartMark());
    }

    CommandFailure invalid(String problem) {
        return location().invalid(path.isEmpty() ? problem : path + ": " + problem);
    }

    /** Runs a check that throws {@link IllegalArgumentException} or a refusal, and blames this value for it. */
    void check(String text, Consumer<String> check) {
        try {
            check.accept(text);
        } catch (IllegalArgumentException | MillraceException e) {
            throw invalid(String.valueOf(e.getMessage()));
        }
    }

    boolean isNull() {
        return node.getTag().equals(Tag.NULL);
    }

    /** Returns the fields in order. As in Kubernetes, one whose value is null counts as absent. */
    Map<String, YamlValue> fields() {
        Map<String, YamlValue> fields = new LinkedHashMap<>();
        Map<String, Location> seen = new HashMap<>();
        for (NodeTuple entry : entries()) {
            String name = nameOf(entry);
            Location at = Location.of(file, entry.getKeyNode().getStartMark());
            Location first = seen.putIfAbsent(name, at);
            if (first != null) {
                throw at.invalid(pathOf(name) + ": given twice; the first is on line " + first.line());
            }
            YamlValue value = new YamlValue(file, pathOf(name), entry.getValueNode());
            if (!value.isNull()) {
                fields.put(name, value);
            }
        }
        return fields;
    }

    /** Returns the fields, and refuses any that is not {@code known}. */
    Map<String, YamlValue> fields(Collection<String> known, FieldNames names) {
        for (NodeTuple entry : entries()) {
            String name = nameOf(entry);
            if (!known.contains(name)) {
                throw Location.of(file, entry.getKeyNode().getStartMark())
                        .invalid(pathOf(name) + ": unknown field; " + names.advice(path, name, known));
            }
        }
        return fields();
    }

    boolean isMapping() {
        return node instanceof MappingNode;
    }

    List<YamlValue> items() {
        if (!(node instanceof SequenceNode list)) {
            String example =
                    node instanceof ScalarNode scalar && scalar.getValue().matches("\\w{1,20}")
                            ? "; write [" + scalar.getValue() + "]"
                            : "";
            throw invalid("must be a list, not " + describe() + example);
        }
        List<YamlValue> items = new ArrayList<>();
        for (Node item : list.getValue()) {
            items.add(new YamlValue(file, path + "[" + items.size() + "]", item));
        }
        return items;
    }

    String string() {
        if (node instanceof ScalarNode scalar && isString()) {
            return scalar.getValue();
        }
        throw invalid("must be a string, not " + describe()
                + (node instanceof ScalarNode && !isNull() ? "; put it in quotes" : ""));
    }

    /** Returns a single value of any type, as it is written. */
    String text() {
        if (!(node instanceof ScalarNode scalar) || isNull()) {
            throw invalid("must be a single value, not " + describe());
        }
        // Kubernetes reads 010 as eight.
        if (node.getTag().equals(Tag.INT) && scalar.getValue().matches("[+-]?0[0-9]+")) {
            throw invalid(Text.quote(scalar.getValue()) + " could be read as octal; remove the leading zero");
        }
        return scalar.getValue();
    }

    String integer() {
        return typed(Tag.INT, "a whole number", "[+-]?[0-9]+");
    }

    String truth() {
        return typed(Tag.BOOL, "true or false", "true|false").toLowerCase(Locale.ROOT);
    }

    /** Says what this is, for the end of "must be ..., not". */
    String describe() {
        if (!(node instanceof ScalarNode scalar)) {
            return isMapping() ? "a mapping" : "a list";
        }
        if (isNull()) {
            return "null";
        }
        return isString()
                ? "the string " + Text.quote(scalar.getValue())
                : (node.getTag().equals(Tag.BOOL) ? "the boolean " : "the number ") + shorten(scalar.getValue());
    }

    private String typed(Tag tag, String wanted, String unquotedForm) {
        if (!node.getTag().equals(tag)) {
            boolean quoted =
                    node instanceof ScalarNode scalar && scalar.getValue().matches(unquotedForm);
            throw invalid("must be " + wanted + ", not " + describe() + (quoted ? "; remove the quotes" : ""));
        }
        return text();
    }

    private boolean isString() {
        return !List.of(Tag.INT, Tag.FLOAT, Tag.BOOL, Tag.NULL).contains(node.getTag());
    }

    private List<NodeTuple> entries() {
        if (node instanceof MappingNode mapping) {
            return mapping.getValue();
        }
        throw invalid("must be a mapping, not " + describe());
    }

    private String nameOf(NodeTuple entry) {
        if (entry.getKeyNode() instanceof ScalarNode name) {
            return name.getValue();
        }
        throw new YamlValue(file, path, entry.getKeyNode())
                .invalid("a field's name must be plain text; is this a template that was not filled in?");
    }

    private String pathOf(String name) {
        return path.isEmpty() ? shorten(name) : path + "." + shorten(name);
    }

    private static String shorten(String text) {
        return text.length() > MAX_SHOWN_NAME ? text.substring(0, MAX_SHOWN_NAME) + "..." : text;
    }
}
