// A part that is cut out of a review leaves a number in its place. No sender can guess it, so no mark is theirs.
import { randomInt } from 'node:crypto';

/** The marks of field sets count up from it, and those of objects down. */
export const FIRST_MARK = randomInt(2 ** 46, 2 ** 47);
