// An API server can't log an apply whose body is YAML. All that its log has is that the request came.
import { counted } from '../../report/text.js';
import { textAt, type JsonObject } from '../../schema/json.js';
import type { IgnoredWriters } from './reviewer.js';

/** Fewer applies to one object can't be a habit or a loop. */
const ENOUGH_TO_HIDE = 5;

export class UnseenWrites {
  private total = 0;
  private worst = { path: '', count: 0 };

  constructor(private readonly ignored: IgnoredWriters) {}

  /** `unfinished` has the first stages from one API server. */
  add(unfinished: readonly JsonObject[]): void {
    const byPath = new Map<string, number>();
    for (const event of unfinished) {
      const [path = '', query] = (textAt(event, 'requestURI') ?? '').split('?');
      const parameters = new URLSearchParams(query);
      const isApply = parameters.has('fieldManager') && !parameters.has('dryRun');
      if (!isApply || this.ignored.has(textAt(event.impersonatedUser ?? event.user, 'username'))) continue;
      const count = (byPath.get(path) ?? 0) + 1;
      byPath.set(path, count);
      this.total++;
      if (count > this.worst.count) this.worst = { path, count };
    }
  }

  private get text(): string {
    const { total, worst } = this;
    return (
      `${counted(total, 'write')} could not be seen, ${worst.count} of them to ${worst.path}. An API server does not ` +
      'log an apply whose body is YAML. Send it as JSON, which sigs.k8s.io/yaml.YAMLToJSON gives'
    );
  }

  /** Set if one object got enough unseen applies to hide a finding. */
  get doubt(): string | undefined {
    return this.worst.count >= ENOUGH_TO_HIDE ? this.text : undefined;
  }

  get notes(): string[] {
    return this.total > 0 && !this.doubt ? [`${this.text}.`] : [];
  }
}
