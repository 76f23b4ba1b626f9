// envtest has no garbage collector, so a suite can give a fixture an owner that never existed, with a uid such as "1234".
import { LRUCache } from 'lru-cache';
import type { Write } from '../../history/write.js';
import { listAt, textAt } from '../../schema/json.js';

const MAX_OBJECTS = 200_000;

export const uidOf = ({ oldObject }: Write): string => textAt(oldObject.metadata, 'uid') ?? '';

/** Tells real owners from made-up ones. */
export class Owners {
  private readonly loggedUids = new LRUCache<string, true>({ max: MAX_OBJECTS });

  /** It must get every write, in order. */
  record(write: Write): void {
    if (write.source.settled) this.loggedUids.set(uidOf(write), true);
  }

  /**
   * The uids of the object's real owners. An envtest log begins with its API server, so it has shown each of them.
   * A webhook may have missed one, so there every owner counts.
   */
  of({ oldObject, source }: Write): string[] {
    const uids = listAt(oldObject.metadata, 'ownerReferences').flatMap((owner) => textAt(owner, 'uid') ?? []);
    return source.settled ? uids.filter((uid) => this.loggedUids.get(uid)) : uids;
  }
}
