Parameters:
  Size: {Type: String}
  Password: {Type: String, NoEcho: true}
  Fault: {Type: String, Default: none}
Resources:
  Cluster:
    Type: AWS::ECS::Cluster
    Properties: {Size: !Ref Size, Password: !Ref Password}
  Role:
    Type: AWS::SNS::Topic
    Properties: {Size: !Ref Size, Fault: !Ref Fault}
  Topic:
    Type: AWS::SNS::Topic
  # more
Outputs:
  Size: {Value: !Ref Size}
  Site: {Value: north}
