# Keyless access from GitHub Actions to BigQuery. Run this once, as an administrator of both.
project=<<project>>
repository=<<repository>>
branch=<<branch>>
reader=<<reader>>
writer=<<writer>>

# The id of a repository, unlike its name, can never pass to someone else.
repository_id=$(gh api "repos/$repository" --jq .id)
project_number=$(gcloud projects describe "$project" --format='value(projectNumber)')
pool="projects/$project_number/locations/global/workloadIdentityPools/viewvault-$repository_id"

gcloud services enable --project="$project" bigquery.googleapis.com iam.googleapis.com \
  iamcredentials.googleapis.com sts.googleapis.com cloudresourcemanager.googleapis.com
gcloud iam service-accounts create viewvault-reader --project="$project"
gcloud iam service-accounts create viewvault-writer --project="$project"
gcloud iam roles create <<role>> --project="$project" --title='viewvault writer' \
  --permissions=<<permissions>>

# Only this repository can sign in.
gcloud iam workload-identity-pools create "viewvault-$repository_id" \
  --project="$project" --location=global
gcloud iam workload-identity-pools providers create-oidc github \
  --project="$project" --location=global --workload-identity-pool="viewvault-$repository_id" \
  --issuer-uri=https://token.actions.githubusercontent.com \
  --attribute-condition="assertion.repository_id == '$repository_id'" \
  --attribute-mapping="google.subject=assertion.sub,attribute.repository_id=assertion.repository_id,attribute.trigger=assertion.event_name + ':' + assertion.ref"

# The reader, for backup and review, sees definitions and no rows. Any branch can act as it.
for role in roles/bigquery.metadataViewer roles/bigquery.jobUser; do
  gcloud projects add-iam-policy-binding "$project" --condition=None \
    --member="serviceAccount:$reader" --role="$role"
done
gcloud iam service-accounts add-iam-policy-binding "$reader" --project="$project" \
  --role=roles/iam.workloadIdentityUser \
  --member="principalSet://iam.googleapis.com/$pool/attribute.repository_id/$repository_id"

# Opt-in: the dry runs of an online review need access to the data. With this grant, anyone who
# can push a branch can read every table. Without it, review relies on its own analysis.
# gcloud projects add-iam-policy-binding "$project" --condition=None \
#   --member="serviceAccount:$reader" --role=roles/bigquery.dataViewer

# The writer, for apply and restore, serves only a push to the branch or a manual run on it.
# The ref alone would not do, since pull_request_target also runs with the ref of the base branch.
gcloud projects add-iam-policy-binding "$project" --condition=None \
  --member="serviceAccount:$writer" --role="projects/$project/roles/<<role>>"
for event in push workflow_dispatch; do
  gcloud iam service-accounts add-iam-policy-binding "$writer" --project="$project" \
    --role=roles/iam.workloadIdentityUser \
    --member="principalSet://iam.googleapis.com/$pool/attribute.trigger/${event}:refs/heads/$branch"
done

gh variable set GCP_PROJECT --repo "$repository" --body "$project"
gh variable set GCP_WORKLOAD_IDENTITY_PROVIDER --repo "$repository" --body "$pool/providers/github"
gh variable set GCP_READER_SERVICE_ACCOUNT --repo "$repository" --body "$reader"
gh variable set GCP_WRITER_SERVICE_ACCOUNT --repo "$repository" --body "$writer"
