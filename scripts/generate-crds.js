import { writeFileSync } from 'node:fs';
import { generatedFiles } from './crds.js';

for (const { path, content } of generatedFiles()) writeFileSync(path, content);
