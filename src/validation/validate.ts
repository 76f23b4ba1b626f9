import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { parseMilliseconds } from '../diff/time.js';
import { listAt, type Json } from '../schema/json.js';
import { DURATION_BOUNDS, LIMIT_KEYWORDS, MAX_ITEMS } from '../policy/fields.js';
import { SPEC_SCHEMA } from './schema.js';

export interface Problem {
  /** The way from the spec to the faulty field. */
  readonly field: readonly string[];
  readonly message: string;
}

export const DURATION_RULE = `must be a duration from ${DURATION_BOUNDS.min} to ${DURATION_BOUNDS.max}, such as 30s or 2m`;

export const PATHS_RULE = `must have at most ${MAX_ITEMS} paths in all`;

const pathCountOf = (entries: readonly Json[]): number =>
  entries.reduce<number>((count, entry) => count + listAt(entry, 'paths').length, 0);

function isBoundedDuration(text: string): boolean {
  const value = parseMilliseconds(text) ?? NaN;
  const min = parseMilliseconds(DURATION_BOUNDS.min) ?? NaN;
  const max = parseMilliseconds(DURATION_BOUNDS.max) ?? NaN;
  return value >= min && value <= max;
}

function compileValidator(): ValidateFunction {
  return new Ajv({ allErrors: true, verbose: true, meta: false, validateSchema: false })
    .addKeyword({
      keyword: 'boundedDuration',
      type: 'string',
      validate: (_: unknown, text: string) => isBoundedDuration(text),
    })
    .addKeyword({
      keyword: 'maxPaths',
      type: 'array',
      validate: (max: number, entries: Json[]) => pathCountOf(entries) <= max,
    })
    .compile(SPEC_SCHEMA);
}

function problemOf({ keyword, instancePath, params, parentSchema = {}, message = 'is invalid' }: ErrorObject): Problem {
  const field = instancePath.split('/').slice(1);
  const { properties = {}, enum: choices, boundedDuration } = parentSchema as Record<string, object | undefined>;
  if (keyword === 'additionalProperties') {
    const known = Object.keys(properties).join(', ');
    return { field: [...field, String(params.additionalProperty)], message: `is not a known field; allowed: ${known}` };
  }
  if (keyword === 'maxPaths') return { field, message: PATHS_RULE };
  if (LIMIT_KEYWORDS.includes(keyword)) return { field, message: `must have at most ${MAX_ITEMS} items` };
  if (boundedDuration) return { field, message: DURATION_RULE };
  if (Array.isArray(choices)) return { field, message: `must be one of ${choices.join(', ')}` };
  if (keyword === 'pattern') return { field, message: 'must be a JSON Pointer, such as /spec/nodeSelector' };
  return { field, message };
}

let validator: ValidateFunction | undefined;

/** Compiling takes tens of milliseconds, so a replica does it before its first review. */
export const prepareValidator = (): ValidateFunction => (validator ??= compileValidator());

function firstProblem(spec: unknown, overlooked: readonly string[]): Problem | undefined {
  const validate = prepareValidator();
  const error = validate(spec) ? undefined : validate.errors?.find(({ keyword }) => !overlooked.includes(keyword));
  return error && problemOf(error);
}

/** The first thing that is wrong with a policy's spec. */
export const problemInSpec = (spec: unknown): Problem | undefined => firstProblem(spec, []);

/** The same, but it may be of any size, since an earlier release let it be. */
export const problemInStoredSpec = (spec: unknown): Problem | undefined => firstProblem(spec, LIMIT_KEYWORDS);

export const describeProblem = ({ field, message }: Problem): string => `${['spec', ...field].join('.')} ${message}`;
