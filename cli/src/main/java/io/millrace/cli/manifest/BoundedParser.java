package io.millrace.cli.manifest;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.DocumentStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.parser.Parser;

/**
 * Refuses YAML that is too deep or too large before a tree is built from it. An alias counts as all that it stands
 * for, so neither merging nor walking the tree can cost more than the limit.
 */
final class BoundedParser implements Parser {
    static final int MAX_DEPTH = 64;
    static final int MAX_VALUES = 1_000_000;

    private record Open(Optional<Anchor> anchor, long valuesBefore) {}

    private final String file;
    private final Parser events;
    private final Deque<Open> open = new ArrayDeque<>();
    private final Map<Anchor, Long> anchoredValues = new HashMap<>();
    private long values;

    BoundedParser(String file, Parser events) {
        this.file = file;
        this.events = events;
    }

    @Override
    public Event next() {
        Event event = events.next();
        switch (event) {
            case DocumentStartEvent _ -> anchoredValues.clear();
            case CollectionStartEvent start -> {
                start.getAnchor().ifPresent(anchoredValues::remove);
                open.push(new Open(start.getAnchor(), values++));
            }
            case CollectionEndEvent _ -> {
                Open closed = open.pop();
                closed.anchor().ifPresent(anchor -> anchoredValues.put(anchor, values - closed.valuesBefore()));
            }
            case ScalarEvent scalar -> {
                values++;
                scalar.getAnchor().ifPresent(anchor -> anchoredValues.put(anchor, 1L));
            }
            case AliasEvent alias -> {
                Long size = anchoredValues.get(alias.getAlias());
                if (size == null) {
                    throw at(event).invalid("this alias names no anchor that ends earlier in the same document");
                }
                values += size;
            }
            default -> {}
        }
        if (open.size() > MAX_DEPTH) {
            throw at(event).invalid("nested more than " + MAX_DEPTH + " levels deep");
        }
        if (values > MAX_VALUES) {
            throw at(event).invalid("more than " + MAX_VALUES + " values in one file, counting what aliases repeat");
        }
        return event;
    }

    @Override
    public boolean hasNext() {
        return events.hasNext();
    }

    @Override
    public boolean checkEvent(Event.ID choice) {
        return events.checkEvent(choice);
    }

    @Override
    public Event peekEvent() {
        return events.peekEvent();
    }

    private Location at(Event event) {
        return Location.of(file, event.getStartMark());
    }
}
