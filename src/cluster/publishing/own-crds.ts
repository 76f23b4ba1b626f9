// Helm doesn't upgrade CRDs, so a replica may run on those of an earlier release. They prune what they don't know.
import { compilePattern, fitsShape } from '../../diff/pattern.js';
import type { Remedy } from '../../loops/remedy.js';
import { GROUP, VERSION, type PolicySpec } from '../../policy/spec.js';
import type { LoopReport } from '../../report/loop-report.js';
import type { Advice } from '../../report/report-resource.js';
import type { Catalog } from '../../schema/catalog.js';

/** For each CRD, a field that its first release lacks. */
const NEWEST_FIELDS = [
  { kind: 'LoopPolicy', plural: 'looppolicies', field: '/spec/yields' },
  { kind: 'ClusterLoopPolicy', plural: 'clusterlooppolicies', field: '/spec/yields' },
  { kind: 'LoopReport', plural: 'loopreports', field: '/noRemedy' },
  { kind: 'CulpritReport', plural: 'culpritreports', field: '/writer' },
];

/** A suggestion whose `match.users` was pruned would hold every writer. */
const needsNewCrds = ({ match, yields, equivalences = [] }: PolicySpec): boolean =>
  match?.users !== undefined ||
  yields !== undefined ||
  equivalences.some(({ as }) => as === 'Volatile' || as === 'Lines');

export class OwnCrds {
  constructor(private readonly catalog: Catalog) {}

  /** The names of those that are missing, or are an earlier release's. */
  get outdated(): string[] {
    return NEWEST_FIELDS.filter(({ kind, field }) => {
      const schema = this.catalog.ofKind({ group: GROUP, version: VERSION, kind });
      return !schema || !fitsShape(compilePattern(field), schema.shape);
    }).map(({ plural }) => `${plural}.${GROUP}`);
  }

  get howToUpgrade(): string {
    return `Apply this release's CRDs, from the chart's crds folder: ${this.outdated.join(', ')}.`;
  }

  get hasCulprits(): boolean {
    return !this.outdated.includes(`culpritreports.${GROUP}`);
  }

  /** A remedy as a report gives it, unless this cluster would prune part of its policy. */
  storable({ proposal, whyNone }: Remedy, suggestedPolicy: string | undefined): Advice {
    const isPruned = proposal && needsNewCrds(proposal.spec) && this.outdated.some((name) => name.includes('policies'));
    return isPruned
      ? { noRemedy: `The policy that ends this has fields that the installed CRDs lack. ${this.howToUpgrade}` }
      : { suggestedPolicy, noRemedy: whyNone };
  }

  /** An earlier LoopReport has no field for why there is no remedy, so that goes after the likely fix. */
  withAdviceKept(report: LoopReport): LoopReport {
    const isPruned = report.noRemedy !== undefined && this.outdated.includes(`loopreports.${GROUP}`);
    return isPruned ? { ...report, likelyFix: [report.likelyFix, report.noRemedy].join(' ') } : report;
  }
}
