// From a request's body to the response's. Whatever goes wrong after the uid is known, the write is allowed.
import { untouched, type Doubt, type Outcome } from '../engine/outcome.js';
import type { Reviewer } from '../engine/reviewer.js';
import type { Write } from '../history/write.js';
import { TooDeepError, type Json } from '../schema/json.js';
import {
  admissionRequestIn,
  isJudged,
  NotAReviewError,
  responseOf,
  uidInHead,
  writeOf,
  type Stage,
} from '../sources/admission.js';
import type { Body } from './body.js';
import { TooDenseError } from './parsing/density.js';
import type { ReviewParser } from './parsing/review-parser.js';

export interface Reviewed {
  readonly outcome: Outcome;
  readonly write?: Write;
  readonly error?: unknown;
}

export interface Answer extends Reviewed {
  readonly response: string;
}

class OverloadError extends Error {
  readonly statusCode = 503;
}

/** Why a body is answered from its head alone. */
type Unread = 'overload' | 'too-deep' | 'too-costly';

function parse({ bytes, shed }: Body, parser: ReviewParser): { json: Json } | Unread {
  if (shed) return 'overload';
  try {
    return { json: parser.parse(bytes) };
  } catch (error) {
    if (error instanceof TooDenseError) return 'too-costly';
    // Putting big integers in place recurses, and runs out of stack on what is far too deep to judge.
    if (error instanceof RangeError || error instanceof TooDeepError) return 'too-deep';
    // The parser's own message quotes the body, which could be a Secret.
    throw new NotAReviewError('the body is not valid JSON');
  }
}

function allow(uid: string, doubt?: Doubt, details?: Omit<Reviewed, 'outcome'>): Answer {
  const outcome = untouched({ doubt });
  return { ...details, outcome, response: responseOf(uid, outcome) };
}

function allowUnread(bytes: Buffer, doubt: Unread): Answer {
  const uid = uidInHead(bytes);
  if (uid) return allow(uid, doubt);
  if (doubt === 'overload') throw new OverloadError('overloaded');
  throw new NotAReviewError(doubt === 'too-deep' ? 'the body is nested too deeply' : 'the body holds too many values');
}

export function answer(body: Body, stage: Stage, reviewer: Reviewer, parser: ReviewParser): Answer {
  const { bytes } = body;
  const parsed = parse(body, parser);
  if (typeof parsed === 'string') return allowUnread(bytes, parsed);
  const admission = admissionRequestIn(parsed.json);
  if (!isJudged(admission)) return allow(admission.uid);
  const write = writeOf(admission, stage, reviewer.catalog, bytes.length >> 1);
  if (!write) return allow(admission.uid, 'incomplete');
  try {
    const outcome = reviewer.review(write, Date.now());
    return { outcome, write, response: responseOf(admission.uid, outcome) };
  } catch (error) {
    return allow(admission.uid, 'error', { write, error });
  }
}
