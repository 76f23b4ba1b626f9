export const EXIT = { fine: 0, loopFound: 1, cannotRun: 2, commandFailed: 3 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** A mistake in the arguments or in a file. The message is all that the user sees. */
export class UsageError extends Error {}
