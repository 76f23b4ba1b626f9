FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY src src
RUN npx tsc && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
ENV NODE_ENV=production
# Otherwise glibc keeps the memory of the longest reviews after they are freed.
ENV MALLOC_MMAP_THRESHOLD_=4194304
WORKDIR /app
COPY package.json ./
COPY schemas schemas
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# A number, so that the kubelet can tell that it isn't root.
USER 1000:1000
EXPOSE 8443 8080
# Left alone, V8 trades up to 150 MiB for a little speed. docs/performance.md says what each flag does.
ENTRYPOINT ["node", "--max-semi-space-size=4", "--heap-growing-percent=25", "--no-maglev", "--no-parallel-scavenge", "dist/cli/main.js"]
CMD ["serve"]
