// What the output of `go test` and Ginkgo tells: which tests ran when, and which packages did not run at all.
import { basename, dirname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { parseJson } from '../../schema/json-text.js';
import { textAt, type Json } from '../../schema/json.js';

interface Test {
  readonly name: string;
  /** The last part of its package's path. */
  readonly folder: string;
  from: number;
  to: number;
}

const CACHED = /^ok\s+(\S+)\s+\(cached\)/;

/** With -v, Ginkgo prints a rule, the spec's name, its file, each step with the local time, and how long it took. */
const GINKGO = {
  rule: /^-{30}$/,
  file: /^(\S+\.go):\d+$/,
  step: / @ (\d\d\/\d\d\/\d\d \d\d:\d\d:\d\d(?:\.\d+)?)(?: \(.*\))?$/,
  end: /^\S+ (?:\[[A-Z]+\] )?\[([\d.]+) seconds\]$/,
};

function eventIn(line: string): Json | undefined {
  try {
    return line.startsWith('{"Time":') ? parseJson(line) : undefined;
  } catch {
    return undefined;
  }
}

export class TestOutput {
  /** The packages whose results came from Go's cache. */
  readonly cached = new Set<string>();
  private readonly goTests = new Map<string, Test>();
  private readonly specs: Test[] = [];
  /** The first lines since Ginkgo's last rule, and the spec that they name. */
  private block?: { readonly head: string[]; spec?: Test };

  read(line: string): void {
    const event = eventIn(line);
    if (event) this.readGoEvent(event);
    const text = stripVTControlCharacters(textAt(event, 'Output') ?? line).trimEnd();
    const cached = CACHED.exec(text)?.[1];
    if (cached) this.cached.add(cached);
    this.readGinkgoLine(text);
  }

  /** The test that ran at that time in the package of that folder. Nothing if several did, side by side. */
  testAt(time: number, folder: string): string | undefined {
    const running = (tests: Iterable<Test>): Test[] =>
      [...tests].filter((test) => test.folder === basename(folder) && test.from <= time && time <= test.to);
    const spec = running(this.specs).at(-1);
    const tests = running(this.goTests.values());
    const innermost = tests.filter(({ name }) => !tests.some((other) => other.name.startsWith(`${name}/`)));
    return spec?.name ?? (innermost.length === 1 ? innermost[0]?.name : undefined);
  }

  private readGoEvent(event: Json): void {
    const name = textAt(event, 'Test');
    if (name === undefined) return;
    const path = textAt(event, 'Package') ?? '';
    const time = Date.parse(textAt(event, 'Time') ?? '');
    const action = textAt(event, 'Action');
    const test = this.goTests.get(`${path} ${name}`) ?? { name, folder: basename(path), from: time, to: Infinity };
    this.goTests.set(`${path} ${name}`, test);
    if (action === 'pause') test.from = Infinity;
    if (action === 'cont') test.from = time;
    if (action === 'pass' || action === 'fail' || action === 'skip') test.to = time;
  }

  private readGinkgoLine(text: string): void {
    if (GINKGO.rule.test(text)) this.block = { head: [] };
    else if (this.block && this.block.head.length < 2) this.block.head.push(text);
    else if (this.block) this.readInSpec(text, this.block);
  }

  /** A spec counts from its first step, which is the first time that Ginkgo gives. */
  private readInSpec(text: string, block: { readonly head: string[]; spec?: Test }): void {
    const [name = '', place = ''] = block.head;
    const file = GINKGO.file.exec(place)?.[1];
    const step = GINKGO.step.exec(text)?.[1];
    if (file && step && !block.spec) {
      const from = Date.parse(step);
      block.spec = { name, folder: basename(dirname(file)), from, to: from };
      this.specs.push(block.spec);
    }
    const seconds = GINKGO.end.exec(text)?.[1];
    if (block.spec && seconds) block.spec.to = block.spec.from + 1000 * Number(seconds);
  }
}
