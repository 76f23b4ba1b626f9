// What the output of `go test` and Ginkgo tells: which tests ran when, and which packages did not run at all.
import { basename } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { parseJson } from '../../schema/json-text.js';
import { textAt, type Json } from '../../schema/json.js';
import { GinkgoSpecs, type TestRun } from './ginkgo-specs.js';

const CACHED = /^ok\s+(\S+)\s+\(cached\)/;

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
  private readonly goTests = new Map<string, TestRun>();
  /** `go test -json` mixes the lines of packages that run side by side, and names the package of each. */
  private readonly specsByPackage = new Map<string | undefined, GinkgoSpecs>();

  read(line: string): void {
    const event = eventIn(line);
    if (event) this.readGoEvent(event);
    const text = stripVTControlCharacters(textAt(event, 'Output') ?? line).trimEnd();
    const cached = CACHED.exec(text)?.[1];
    if (cached) this.cached.add(cached);
    const path = textAt(event, 'Package');
    const specs = this.specsByPackage.get(path) ?? new GinkgoSpecs();
    this.specsByPackage.set(path, specs);
    specs.read(text);
  }

  /** The test that ran at that time in the package of that folder. Nothing if several did, side by side. */
  testAt(time: number, folder: string): string | undefined {
    const running = (tests: Iterable<TestRun>): TestRun[] =>
      [...tests].filter((test) => test.folder === basename(folder) && test.from <= time && time <= test.to);
    const spec = running([...this.specsByPackage.values()].flatMap(({ runs }) => runs)).at(-1);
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
}
