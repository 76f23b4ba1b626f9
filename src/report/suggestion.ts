// YAML for users to paste: a policy that ends a loop, and the rule that makes a GitOps tool let go.
import { Document, visit } from 'yaml';
import type { ObjectName } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import type { Loop } from '../incidents/loop.js';
import { API_VERSION } from '../policy/spec.js';
import type { Suggestion } from '../remedies/advice.js';
import { printable, UNPRINTABLE, writerName } from './text.js';

const escaped = (found: string): string =>
  found === '\n' ? found : `\\U${(found.codePointAt(0) ?? 0).toString(16).padStart(8, '0')}`;

/** YAML 1.1 quoting, since kubectl reads a bare `on` or `no` as a boolean. It refuses raw control characters. */
export function yamlOf(comments: readonly string[], value: unknown): string {
  const document = new Document(value, { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === 'string' && printable(scalar.value) !== scalar.value) scalar.type = 'QUOTE_DOUBLE';
    },
  });
  const text = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).replace(UNPRINTABLE, escaped);
  return comments.map((comment) => `# ${printable(comment)}\n`).join('') + text;
}

/** A suggestion stands for long, and may name thousands of objects. */
const texts = new WeakMap<Suggestion, string>();

function textOf(suggestion: Suggestion): string {
  const text = texts.get(suggestion) ?? yamlOf(suggestion.comments, { apiVersion: API_VERSION, ...suggestion.policy });
  texts.set(suggestion, text);
  return text;
}

/** One YAML document for each. */
export const policyText = (suggestions: readonly Suggestion[]): string | undefined =>
  suggestions.map(textOf).join('---\n') || undefined;

interface GitOpsTool {
  readonly writer: RegExp;
  readonly comment: string;
  /** Whether it can pick a list's item by its name. */
  readonly knowsJq?: true;
  readonly spec: (object: ObjectName, pointers: string[], jq: string[]) => object;
}

const filled = (items: string[]): string[] | undefined => (items.length > 0 ? items : undefined);

const fluxRule = ({ kind, name, namespace }: ObjectName, paths: string[]) => ({
  paths,
  target: { kind, name, namespace },
});

const GITOPS_TOOLS: readonly GitOpsTool[] = [
  {
    writer: /argocd-(?:application-controller|controller|manager)\b/,
    comment: 'Add to the Argo CD Application.',
    knowsJq: true,
    spec: ({ group, kind, name, namespace }, pointers, jq) => ({
      ignoreDifferences: [
        { group, kind, name, namespace, jsonPointers: filled(pointers), jqPathExpressions: filled(jq) },
      ],
      syncPolicy: { syncOptions: ['RespectIgnoreDifferences=true'] },
    }),
  },
  {
    writer: /applicationset-controller/,
    comment: 'Add to the Argo CD ApplicationSet that makes this Application.',
    knowsJq: true,
    spec: ({ name }, pointers, jq) => ({
      ignoreApplicationDifferences: [{ name, jsonPointers: filled(pointers), jqPathExpressions: filled(jq) }],
    }),
  },
  {
    writer: /\bkustomize-controller\b/,
    comment: 'Add to the Flux Kustomization (kustomize-controller 1.9 or later).',
    spec: (object, pointers) => ({ ignore: [fluxRule(object, pointers)] }),
  },
  {
    writer: /\bhelm-controller\b/,
    comment: 'Add to the Flux HelmRelease.',
    spec: (object, pointers) => ({ driftDetection: { ignore: [fluxRule(object, pointers)] } }),
  },
];

const BY_POSITION = 'It picks an item by its position: change that if the list in Git gains or loses one.';

function ruleFor({ comment, knowsJq, spec }: GitOpsTool, { object, fields }: Loop): string[] {
  const jq = fields.flatMap((field) => (knowsJq && field.jq) ?? []);
  const pointers = fields.flatMap((field) => (knowsJq && field.jq ? [] : (field.pointer ?? [])));
  if (jq.length + pointers.length === 0) return [];
  const comments = pointers.some((pointer) => /\/\d+(?:\/|$)/.test(pointer)) ? [comment, BY_POSITION] : [comment];
  return [yamlOf(comments, { spec: spec(object, pointers, jq) })];
}

export function gitOpsRule(loop: Loop, writers: readonly Writer[]): string | undefined {
  const names = writers.map(writerName);
  const tools = GITOPS_TOOLS.filter(({ writer }) => names.some((name) => writer.test(name)));
  return tools.flatMap((tool) => ruleFor(tool, loop)).join('---\n') || undefined;
}
