import { writeFileSync } from 'node:fs';
import { crdFiles } from './crds.js';

for (const { path, content } of crdFiles()) writeFileSync(path, content);
