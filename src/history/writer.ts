/** A user name and a field manager. Either may be unknown. */
export interface Writer {
  readonly user?: string;
  readonly manager?: string;
}

/** kubectl has a field manager for each of its commands. */
export const isSameManager = (a?: string, b?: string): boolean =>
  a === b || (a?.startsWith('kubectl') === true && b?.startsWith('kubectl') === true);

export const isSameWriter = (a: Writer, b: Writer): boolean => a.user === b.user && isSameManager(a.manager, b.manager);

/** Unknown is not different. */
export const areDifferent = (a: Writer, b: Writer): boolean =>
  (a.user !== undefined && b.user !== undefined && a.user !== b.user) ||
  (a.manager !== undefined && b.manager !== undefined && !isSameManager(a.manager, b.manager));

export const isKnown = (writer: Writer): boolean => writer.user !== undefined || writer.manager !== undefined;

const saysMoreThan = (full: Writer, partial: Writer): boolean =>
  isKnown(partial) &&
  !isSameWriter(full, partial) &&
  isSameWriter(full, { user: partial.user ?? full.user, manager: partial.manager ?? full.manager });

/** Each writer once, without the half-known ones that another entry spells out. */
export const distinctWriters = (writers: readonly Writer[]): Writer[] =>
  writers.filter(
    (writer, index) =>
      writers.findIndex((other) => isSameWriter(other, writer)) === index &&
      !writers.some((other) => saysMoreThan(other, writer)),
  );

/** Many operators share a field manager's name, so the user decides where it is known. */
export const keyOfWriter = ({ user, manager }: Writer): string => user ?? `(${manager ?? 'unknown'})`;
