export SMTP_URL=smtp://127.0.0.1
part_of 'emails:' 'version: 1
params: { Owner: owner@example.com }
workflows: { wf: { tasks: { tell: { email: alert } } } }
@'
