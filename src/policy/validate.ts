import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { parseMilliseconds } from '../diff/time.js';
import { DURATION_BOUNDS, PolicySpec } from './spec.js';

export interface Problem {
  /** The way from the spec to the faulty field. */
  readonly field: readonly string[];
  readonly message: string;
}

export const DURATION_RULE = `must be a duration from ${DURATION_BOUNDS.min} to ${DURATION_BOUNDS.max}, such as 30s or 2m`;

function isBoundedDuration(text: string): boolean {
  const [value = NaN, min = NaN, max = NaN] = [text, DURATION_BOUNDS.min, DURATION_BOUNDS.max].map(parseMilliseconds);
  return value >= min && value <= max;
}

let validator: ValidateFunction | undefined;

function compileValidator(): ValidateFunction {
  return new Ajv({ verbose: true, meta: false, validateSchema: false })
    .addKeyword({
      keyword: 'boundedDuration',
      type: 'string',
      validate: (_: unknown, text: string) => isBoundedDuration(text),
    })
    .compile(PolicySpec);
}

function problemOf({ keyword, instancePath, params, parentSchema = {}, message = 'is invalid' }: ErrorObject): Problem {
  const field = instancePath.split('/').slice(1);
  const { properties = {}, enum: choices, boundedDuration } = parentSchema as Record<string, object | undefined>;
  if (keyword === 'additionalProperties') {
    const known = Object.keys(properties).join(', ');
    return { field: [...field, String(params.additionalProperty)], message: `is not a known field; allowed: ${known}` };
  }
  if (boundedDuration) return { field, message: DURATION_RULE };
  if (Array.isArray(choices)) return { field, message: `must be one of ${choices.join(', ')}` };
  if (keyword === 'pattern') return { field, message: 'must be a JSON Pointer, such as /spec/nodeSelector' };
  return { field, message };
}

/** The first thing that is wrong with a policy's spec. */
export function problemInSpec(spec: unknown): Problem | undefined {
  validator ??= compileValidator();
  const error = validator(spec) ? undefined : validator.errors?.[0];
  return error && problemOf(error);
}

export const describeProblem = ({ field, message }: Problem): string => `${['spec', ...field].join('.')} ${message}`;
