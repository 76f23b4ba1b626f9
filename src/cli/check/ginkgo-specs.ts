// When each spec ran, from the output of Ginkgo with -v.
import { basename, dirname } from 'node:path';

export interface TestRun {
  readonly name: string;
  /** The last part of its package's path. */
  readonly folder: string;
  from: number;
  to: number;
}

/** Ginkgo prints a rule, the spec's name, its file, each step with the local time, and how long the spec took. */
const LINE = {
  suite: /^Running Suite: /,
  rule: /^-{30}$/,
  file: /^(\S+\.go):\d+$/,
  step: / @ (\d\d\/\d\d\/\d\d \d\d:\d\d:\d\d(?:\.\d+)?)(?: \(.*\))?$/,
  end: /^\S+ (?:\[?[A-Z]+\]? )?\[([\d.]+) seconds\]$/,
};

/** What has been read since the last rule. */
interface Block {
  /** The name and the file. */
  readonly head: string[];
  firstStepAt: number;
  lastStepAt: number;
}

/** Reads the output of one package, or of several in turn. */
export class GinkgoSpecs {
  readonly runs: TestRun[] = [];
  private block?: Block;
  private previousEnd = Infinity;

  read(line: string): void {
    if (LINE.suite.test(line)) this.previousEnd = Infinity;
    else if (LINE.rule.test(line)) this.block = { head: [], firstStepAt: Infinity, lastStepAt: -Infinity };
    else if (this.block && this.block.head.length < 2) this.block.head.push(line);
    else if (this.block) this.readInSpec(line, this.block);
  }

  private readInSpec(line: string, block: Block): void {
    const step = LINE.step.exec(line)?.[1];
    if (step) {
      block.lastStepAt = Date.parse(step);
      block.firstStepAt = Math.min(block.firstStepAt, block.lastStepAt);
    }
    const seconds = LINE.end.exec(line)?.[1];
    if (seconds) this.endSpec(block, 1000 * Number(seconds));
  }

  /** Ginkgo gives no start time. A spec is taken to start when the one before it ended, as far as its own steps allow. */
  private endSpec({ head, firstStepAt, lastStepAt }: Block, durationMs: number): void {
    const [name = '', place = ''] = head;
    const file = LINE.file.exec(place)?.[1];
    const from = Math.max(Math.min(this.previousEnd, firstStepAt), lastStepAt - durationMs);
    this.previousEnd = from + durationMs;
    if (file) this.runs.push({ name, folder: basename(dirname(file)), from, to: this.previousEnd });
  }
}
