name: Release

on:
  push:
    tags: ['v*']

permissions: {}

defaults:
  run:
    # Naming the shell turns on pipefail.
    shell: bash

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    outputs:
      image: ${{ steps.name.outputs.image }}@${{ steps.push.outputs.digest }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Name the image
        id: name
        # An image's name must be in lower case, and a repository's need not be.
        run: |
          version=$(node --print 'require("./package.json").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but package.json has the version $version."
            exit 1
          fi
          repository=$(tr '[:upper:]' '[:lower:]' <<< "$GITHUB_REPOSITORY")
          echo "image=ghcr.io/$repository:$version" >> "$GITHUB_OUTPUT"
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        id: push
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.name.outputs.image }}
          sbom: true
          provenance: mode=max
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}

  kind:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      packages: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: '24'
      - name: Write the manifests
        env:
          IMAGE: ${{ needs.image.outputs.image }}
        run: npm run release:manifests -- "$IMAGE" release
      - uses: helm/kind-action@v1
        with:
          cluster_name: release
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Let the node pull the image, which is private at first
        run: |
          docker cp "$HOME/.docker/config.json" release-control-plane:/var/lib/kubelet/config.json
          docker exec release-control-plane systemctl restart kubelet.service
      - name: Install the drop-in mode, and remove it
        run: |
          kubectl apply -k crds
          kubectl apply -f release/crds-drop-in.yaml
          kubectl wait --for=condition=Established crds --all
          kubectl create namespace open-cluster-management
          kubectl apply -f release/install-drop-in.yaml
          kubectl rollout status -n open-cluster-management deployment/governance-policy-propagator --timeout=5m
          kubectl delete -f release/install-drop-in.yaml --cascade=foreground
      - name: Install the standalone mode
        run: |
          kubectl apply -f release/install-standalone.yaml
          kubectl rollout status -n open-cluster-management deployment/governance-policy-propagator --timeout=5m
      - name: Join the cluster to itself, with an agent
        run: |
          node bin/policy-propagator.js cluster join self --agent \
            --member-kubeconfig "$HOME/.kube/config" --server https://kubernetes.default.svc
          kubectl apply -f release/install-agent.yaml
          kubectl rollout status -n policy-propagator deployment/policy-propagator-agent --timeout=5m
          kubectl wait --for=condition=Ready synctarget/self --timeout=2m
      - name: Show what went wrong
        if: failure()
        run: kubectl cluster-info dump --namespaces open-cluster-management,policy-propagator
      - uses: actions/upload-artifact@v4
        with:
          name: manifests
          path: release
          if-no-files-found: error

  # The one job that may write to the repository runs none of its code.
  publish:
    needs: [image, kind]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: manifests
          path: release
      - name: Make the release, with the manifests attached
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          IMAGE: ${{ needs.image.outputs.image }}
        run: |
          flags=(--verify-tag --generate-notes --notes "The image is $IMAGE.")
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" release/*.yaml "${flags[@]}"
