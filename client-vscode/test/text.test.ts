import assert from "node:assert/strict";
import { test } from "node:test";

import { age, shortened, size, withoutIcons, withoutLinks } from "../src/text";

test("an age takes the largest whole unit, and a clock that runs ahead gives none", () => {
  const now = Date.parse("2026-03-10T12:00:00Z");
  const times = [
    "2026-03-10T11:59:01Z",
    "2026-03-10T12:01:00+01:00",
    "2026-03-09T12:00:01Z",
    "2026-03-07T11:00:00Z",
  ];
  assert.deepEqual(
    times.map((time) => age(time, now)),
    ["now", "59 min", "23 h", "3 d"],
  );
  assert.equal(age("2026-03-11T00:00:00Z", now), "now");
  assert.equal(age(null, now), "");
});

test("a size never rounds up to 1000 of a unit", () => {
  const sizes = [0, 999, 1000, 1540, 999_499, 999_999, 12_340_000, null];
  assert.deepEqual(sizes.map(size), ["0 B", "999 B", "1 kB", "1.5 kB", "999 kB", "1 MB", "12.3 MB", ""]);
});

test("a long text is cut between characters", () => {
  const texts = ["Fix it", "Fix the VAT", "Fix 👩‍💻👩‍💻👩‍💻"];
  assert.deepEqual(
    texts.map((text) => shortened(text, 6)),
    ["Fix it", "Fix t…", "Fix 👩‍💻…"],
  );
});

test("names lose their markup and keep their letters", () => {
  assert.equal(withoutIcons("$(bug) \\$(x)"), "$\u200b(bug) \\$\u200b(x)");
  assert.equal(withoutLinks("[a](command:b) [c](d)"), "[a] (command:b) [c] (d)");
});
